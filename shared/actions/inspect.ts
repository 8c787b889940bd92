import { isAcknowledged, type KubeNode, NODE_LEASE_NAMESPACE, podKeyOf } from '../model/kube.js';
import { readTestName } from '../model/marks.js';
import { allow } from '../model/permission.js';
import { showsSandbox } from '../model/pod-facts.js';
import { STALLED_RULE } from '../model/replacement.js';
import { findReplaceSettings } from '../model/settings/replace.js';
import type { TaskOf } from '../model/task.js';
import { compareText } from '../model/text.js';
import { type ActionContext, Refused } from './context.js';
import type { ActionDefinition } from './definition.js';
import { OWNERS } from './owners/index.js';
import { readKubeletEvents, readSandboxEvents } from './pod-events.js';

/** Events are not cached, so each list of them reads a whole namespace from etcd. */
const MOST_PODS_ASKED_AFTER = 3;

export const READ_NODE: TaskOf<'inspect'> = { action: 'inspect' };

/** The refusal is the rule's evidence that a replacement has failed. */
async function requireOwnerAtWork(context: ActionContext, node: KubeNode): Promise<void> {
  const settings = findReplaceSettings(context.settings);
  const target = context.factsOf(node).replacement?.target;
  const failure = settings && target && (await OWNERS[settings.via].readFailure?.({ context, settings, node, target }));
  if (failure) throw new Refused(failure);
}

export const inspect: ActionDefinition<'inspect'> = {
  name: 'inspect',
  kind: 'read',
  leastMode: 'observe',
  budget: 'none',
  coolsDown: false,
  mark: 'none',
  servesDepartures: false,
  // Every other action reads these too, before it writes.
  permissions: () => [
    allow(['get'], 'nodes'),
    allow(['list'], 'pods'),
    allow(['list'], 'events'),
    allow(['get'], 'leases.coordination.k8s.io', NODE_LEASE_NAMESPACE),
  ],
  wording: 'silent',

  async execute(context, { eventsOf = [] }) {
    const node = await context.readNode();
    const pods = await context.listPods();
    const stuck = pods.filter((pod) => eventsOf.includes(podKeyOf(pod)) && !showsSandbox(pod));
    for (const pod of stuck.slice(0, MOST_PODS_ASKED_AFTER)) await readSandboxEvents(context, pod);
    // A word about the newest pod speaks for the older ones too.
    const unanswered = pods
      .filter((pod) => !isAcknowledged(pod))
      .sort((a, b) => compareText(b.metadata?.creationTimestamp ?? '', a.metadata?.creationTimestamp ?? ''));
    const probes = unanswered.filter((pod) => readTestName(podKeyOf(pod)) === 'probe');
    for (const pod of [...new Set([...probes, ...unanswered])].slice(0, MOST_PODS_ASKED_AFTER))
      await readKubeletEvents(context, pod);
    // A pod is ignored only if its kubelet has renewed since, and the next list of leases may be a minute off.
    if (unanswered.length > 0 || context.request.rule === 'lease-expired-node-ready') await context.readRenewalMs();
    if (context.request.rule === STALLED_RULE) await requireOwnerAtWork(context, node);
    return 'read the node and its pods';
  },
};
