import type { BuiltIn, FleetRule, Rule } from '../model/rule.js';
import { atLeastOne, seconds } from '../model/settings/fields.js';
import type { OptionsOf } from '../model/settings/settings.js';
import { count, listSome } from '../model/text.js';
import { formatDuration, NEVER, SECOND_MS, secondsToMs } from '../model/time.js';
import type { NodeView, PodView } from '../model/view.js';
import { isWorking } from './evidence/canaries.js';
import { findKubeletUpSinceMs } from './evidence/kubelet-uptime.js';
import { podListOf } from './evidence/pod-list.js';
import { findPendingProbe } from './evidence/probes.js';
import { prove, readWhileOpen } from './evidence/proof.js';
import { judgeAlike } from './evidence/shared-fault.js';

const ID = 'pods-stuck-terminating';
const SETTINGS = {
  minPods: atLeastOne(3).describe('How many pods are stuck'),
  overdueSeconds: seconds(300).describe('How long past twice their grace period'),
  minNodes: atLeastOne(3).describe('Nodes that make it one finding about the cluster'),
};
type Options = OptionsOf<typeof SETTINGS>;
const USUAL_GRACE_MS = 30 * SECOND_MS;

export const podsStuckTerminating: Rule<Options> & FleetRule<Options> & BuiltIn<typeof ID, typeof SETTINGS> = {
  id: ID,
  severity: 'warning',
  why: 'Their containers may still run and hold their volumes, so StatefulSets, rollouts and drains wait for them without end.',
  needs: ['pod-reports'],
  withoutLog: 'stream',
  fix: [
    {
      command: 'kubectl get events -A --field-selector reason=FailedKillPod',
      purpose: 'see why the kubelet cannot stop them',
    },
    {
      command: 'systemctl restart containerd',
      purpose: 'restart the runtime; run it on the node, or replace the machine',
    },
  ],
  settings: SETTINGS,
  actions: () => [],

  explain: ({ node }, { minPods }) =>
    `${count(listTerminating(node).length, 'pod')} Terminating with no finalizer; it takes ${minPods} long past the grace period`,

  evaluate(node, context) {
    const { open } = context;
    const { minPods, overdueSeconds } = context.options;
    const pods = listTerminating(node);
    if (open) {
      const sign = { sinceMs: open.sinceMs, atMs: open.atMs, cause: ID, value: 1, isSteady: true } as const;
      if (pods.some((pod) => findDueMs(pod) <= open.atMs))
        return { finding: open, sign, wants: readWhileOpen(node, context) };
      return { resolved: { atMs: context.nowMs, summary: 'The pods have gone.' } };
    }
    if (pods.length < minPods || !isWorking(node, context) || findPendingProbe(node)) return undefined;
    pods.sort((a, b) => findDueMs(a) - findDueMs(b));
    const [first, last] = [pods[0], pods[minPods - 1]] as [PodView, PodView];
    const sinceMs = Math.min(first.deleted?.atMs ?? Infinity, (first.graceEndsAtMs ?? Infinity) - (first.graceMs ?? 0));
    // The kubelet must have answered something since, or it may simply be hung.
    if (node.answeredAskMs < sinceMs && pods.every(({ reportedAtMs = NEVER }) => reportedAtMs < sinceMs))
      return undefined;

    const fromMs = Math.max(findDueMs(last), findKubeletUpSinceMs(node, context), node.refusals?.atMs ?? NEVER);
    const forMs = secondsToMs(overdueSeconds);
    const isLogged = !context.isBlindTo('pod-reports') && sinceMs >= context.feedAliveSinceMs;
    const why = 'pods may be stuck in Terminating';
    const { atMs, wants } = prove(node, context, { fromMs, forMs, shownAtMs: last.listedAtMs, isLogged, why });
    if (atMs === undefined) return { wants };
    const keys = pods.filter((pod) => findDueMs(pod) <= fromMs).map(({ key }) => key);
    const summary = `${count(keys.length, 'pod')} (${listSome(keys)}) still Terminating over ${formatDuration(forMs)} past the grace period, with no finalizer, though the kubelet works.`;
    return {
      sign: { sinceMs, atMs, cause: ID, value: 1 },
      finding: { sinceMs, atMs, summary, evidence: podListOf(keys) },
    };
  },

  evaluateFleet: ({ signs }, context) =>
    judgeAlike(signs, context, context.options.minNodes, () => 'have pods stuck in Terminating'),
};

function listTerminating(node: NodeView): PodView[] {
  return node.notablePods.filter(
    (pod) => pod.deleted && pod.goneAtMs === undefined && !pod.hasFinalizers && !pod.isProbe,
  );
}

/** A preStop hook and then the container may each use a whole grace period. */
function findDueMs({ deleted, graceEndsAtMs, graceMs: listedMs }: PodView): number {
  const graceMs = deleted?.graceMs ?? listedMs ?? USUAL_GRACE_MS;
  return (graceEndsAtMs ?? (deleted?.atMs ?? NEVER) + graceMs) + graceMs;
}
