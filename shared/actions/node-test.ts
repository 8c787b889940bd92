import { type KubeNode, type KubePod, kubePodSchema, podKeyOf } from '../model/kube.js';
import { readTestName, type TestName } from '../model/marks.js';
import { allow } from '../model/permission.js';
import { ClusterError } from '../model/ports.js';
import { readSandboxSettings } from '../model/settings/node-tests.js';
import { clip, MAX_DETAIL_LENGTH } from '../model/text.js';
import { NEVER, parseTime, secondsToMs } from '../model/time.js';
import { admittedSchema, findMutation } from '../node-tests/admission.js';
import { isStanding, type NodeTest, readPodState } from '../node-tests/definition.js';
import { findObstacle } from '../node-tests/obstacle.js';
import { buildTestPod } from '../node-tests/pod.js';
import { type ActionContext, Refused } from './context.js';
import type { ActionDefinition } from './definition.js';

export const CHANGED_BY_ADMISSION = 'admission would';

/** In the minute for which a request lives, so that a slow cluster is not sent thousands of pods. */
const MOST_NODES_TESTED = 100;

function requireFit(context: ActionContext, test: NodeTest, node: KubeNode, isRecheck: boolean): void {
  const ageMs = context.clock.nowMs() - (parseTime(node.metadata?.creationTimestamp) ?? NEVER);
  const isNew = ageMs < secondsToMs(readSandboxSettings(context.settings).stuckSeconds);
  const obstacle = findObstacle(context.factsOf(node), isRecheck) ?? (isNew ? 'it is still starting' : undefined);
  if (obstacle) throw new Refused(`a ${test.name} pod would prove nothing on ${context.node}: ${obstacle}`);
}

/** With no test there is no proof, so a refusal that will not pass by itself is a fault of nodeproof's own. */
async function create(context: ActionContext, test: NodeTest, body: object): Promise<KubePod> {
  const { settings, cluster } = context;
  const { namespace } = settings.probe;
  const pods = { apiVersion: 'v1', plural: 'pods', namespace };
  const fault = { kind: 'fault', atMs: context.stamp(), fault: 'test-pod-refused' } as const;
  try {
    const admitted =
      test.isAdmitted &&
      (await context.call(() => cluster.resources.create(pods, body, admittedSchema, { dryRun: true })));
    const mutation = admitted && findMutation(admitted, test.buildSpec(settings));
    if (mutation) throw new Refused(`${CHANGED_BY_ADMISSION} ${mutation}. Exempt the namespace ${namespace} from that`);
    context.requireUnexpired();
    const atMs = context.stamp();
    // Its name is fixed, so a try whose answer was lost makes the next one a conflict.
    const pod = await context.call(() => cluster.resources.create(pods, body, kubePodSchema));
    context.observations.push(fault);
    context.sawPods([pod], false, atMs);
    return pod;
  } catch (error) {
    if (error instanceof ClusterError && error.kind !== 'unreachable' && error.kind !== 'conflict')
      context.observations.push({ ...fault, detail: clip(error.message, MAX_DETAIL_LENGTH) });
    throw error;
  }
}

/** The action that binds a test's pod to a node, unless one stands there. */
export function buildTestAction(test: NodeTest): ActionDefinition<TestName> {
  return {
    name: test.name,
    kind: 'test',
    leastMode: 'probe',
    budget: () => ({ cluster: MOST_NODES_TESTED }),
    coolsDown: false,
    mark: { kind: test.mark, role: 'lifts' },
    servesDepartures: false,
    permissions: (settings) => [allow(['create', 'delete'], 'pods', settings.probe.namespace)],
    wording: { done: `Sent a ${test.name} pod`, undone: `send a ${test.name} pod` },

    async execute(context, { peer, recheck = false }) {
      if (test.isOn?.(context.settings) === false)
        throw new Refused(`the settings do not turn the ${test.name} test on`);
      const node = await context.readTarget();
      if (test.isAdmitted) requireFit(context, test, node, recheck);
      const nowMs = context.clock.nowMs();
      const body = buildTestPod(test, node, context.request, context.settings, nowMs);
      const found = (await context.listPods()).find(
        (pod) =>
          readTestName(podKeyOf(pod)) === test.name &&
          (pod.metadata?.name === body.metadata?.name || isStanding(test, readPodState(pod, nowMs))),
      );
      const pod = found ?? (await create(context, test, body));
      return `bound ${test.name} ${podKeyOf(pod)} to ${peer ? `the peer ${peer}` : 'the node'}`;
    },
  };
}
