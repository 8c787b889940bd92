import type { RuleContext } from '../../model/rule.js';
import { compareText } from '../../model/text.js';
import { MINUTE_MS, NEVER } from '../../model/time.js';
import type { NodeView } from '../../model/view.js';
import { findUndisturbedSinceMs } from '../evidence/canaries.js';
import { type Comparison, compareReplicas, hasLaterPeer, hasRecentPeer } from './comparison.js';
import {
  findTrouble,
  hasWorkedHere,
  LONGEST_BACK_OFF_MS,
  mayAwaitVolume,
  nameWorkload,
  PROVEN_AFTER_MS,
  STARTING_MS,
  type Trouble,
} from './trouble.js';

// Which of a node's failing workloads speak against the node, and from when they are enough.

/** Times `failingSeconds`. After a node turns Ready, its agents are still starting and its caches are cold. */
const SETTLING = 1.5;
const FAILURE_KEPT_MS = 30 * MINUTE_MS;
const NEW_NODE_MS = 15 * MINUTE_MS;
/** Times `failingSeconds`, for a pod that has ended, reports no error, or may wait for a volume to be let go. */
const PATIENCE = { ended: 1 / 4, silent: 3, volume: 5 };

export interface Failing extends Trouble, Comparison {
  readonly workload: string;
  /** When the start that fails was made. Missing if the pod broke while it ran. */
  readonly startedAtMs: number | undefined;
  /** When it will have failed for long enough. */
  readonly dueMs: number;
}

export interface Suspicion {
  /** One for each workload, earliest first. */
  readonly failing: readonly Failing[];
  /** When enough unrelated ones will have failed for long enough. */
  readonly dueMs: number;
  /** When a peer had shown that pods like them can start. */
  readonly controlledAtMs: number;
}

/** Each workload that fails on the node and works on another, by the pod that has failed longest. */
export function listFailing(node: NodeView, context: RuleContext, least: number, forMs: number): Failing[] {
  const troubles = node.notablePods.flatMap((pod) => {
    const trouble = findTrouble(pod, context.nowMs);
    return trouble && !(pod.ended && context.hasCome(trouble.sinceMs + FAILURE_KEPT_MS)) ? trouble : [];
  });
  if (troubles.length < least) return [];
  const byWorkload = new Map<string, Failing>();
  const compared = new Set<string>();
  const calmSinceMs = Math.max(findUndisturbedSinceMs(node, context), (node.ready?.atMs ?? NEVER) + SETTLING * forMs);
  for (const trouble of troubles.sort((a, b) => a.sinceMs - b.sinceMs || compareText(a.pod.key, b.pod.key))) {
    const { pod, sinceMs } = trouble;
    const workload = nameWorkload(pod);
    const revision = `${workload} ${pod.workload?.revision}`;
    // What a kubelet rejects or loses as it starts is no sign of how it does afterwards.
    if (byWorkload.has(workload) || compared.has(revision) || (pod.ended && sinceMs < calmSinceMs)) continue;
    const comparison = compareReplicas(node, context, trouble);
    const startedAtMs = findStartMs(node, trouble);
    const ownDueMs = Math.max(sinceMs, calmSinceMs) + forMs * measurePatience(node, trouble);
    // After an outage of the whole workload, its pods come back one by one, as their back-offs end.
    const isStraggler = sinceMs <= comparison.outageEndedAtMs;
    const dueMs = Math.max(ownDueMs, isStraggler ? comparison.outageEndedAtMs + LONGEST_BACK_OFF_MS + forMs : NEVER);
    // One that is Ready between crashes must have crashed since.
    if (pod.ready?.value && (pod.lastExit?.atMs ?? NEVER) < dueMs) continue;
    compared.add(revision);
    const isFair =
      (hasWorkedHere(trouble) && !comparison.isByImages) ||
      hasRecentPeer(comparison, startedAtMs ?? pod.boundAtMs ?? NEVER);
    if (comparison.healthy > 0 && isFair)
      byWorkload.set(workload, { ...trouble, ...comparison, workload, startedAtMs, dueMs });
  }
  return [...byWorkload.values()];
}

function findStartMs(node: NodeView, trouble: Trouble): number | undefined {
  const { pod, sinceMs } = trouble;
  const readyAtMs = node.ready?.atMs ?? NEVER;
  const wasRestarted = (pod.boundAtMs ?? NEVER) < readyAtMs && sinceMs < readyAtMs + STARTING_MS;
  if (wasRestarted) return readyAtMs;
  if (hasWorkedHere(trouble)) return undefined;
  const { boundAtMs = NEVER } = pod;
  return boundAtMs !== NEVER && (pod.ended || sinceMs - boundAtMs <= STARTING_MS) ? boundAtMs : sinceMs;
}

function measurePatience({ bornAtMs = NEVER }: NodeView, { pod, symptom, sinceMs }: Trouble): number {
  if (symptom !== 'stuck') return pod.ended ? PATIENCE.ended : 1;
  const mayHaveMoved = pod.workload?.kind !== 'StatefulSet' || sinceMs - bornAtMs < NEW_NODE_MS;
  return mayHaveMoved && mayAwaitVolume(pod) ? PATIENCE.volume : PATIENCE.silent;
}

/** The workloads that could be expected to fail too. A DaemonSet's pod often needs little of its node. */
export function countComparable(node: NodeView, failing: readonly Failing[]): number {
  const workloads = new Set(failing.map(({ workload }) => workload));
  for (const pod of node.notablePods) {
    const isAgent = pod.owner?.kind === 'DaemonSet' || pod.owner?.kind === 'Node' || pod.uses.includes('network:host');
    if (pod.ready?.value && !isAgent && !pod.deleted && pod.goneAtMs === undefined) workloads.add(nameWorkload(pod));
  }
  return workloads.size;
}

/** What may make it fail together with others on any node. */
function listTies(one: Failing, isWidespread: boolean): string[] {
  const isCleared = one.startedAtMs === undefined ? isWidespread : hasLaterPeer(one, one.startedAtMs);
  const kinds = ['release', ...(one.pod.ended ? ['images'] : [])];
  if (!isCleared) kinds.push('chart', 'secret', 'configmap', 'images', ...(one.symptom === 'pull' ? ['registry'] : []));
  return one.pod.uses.filter((use) => kinds.includes(use.slice(0, use.indexOf(':'))));
}

/** An app crashes for reasons of its own. An image or a volume that a peer has got since leaves little room for those. */
function isPlainlyTheNodes(one: Failing): boolean {
  const { symptom, pod, startedAtMs = Infinity } = one;
  const isSupply = symptom === 'pull' || symptom === 'mount' || (symptom === 'stuck' && mayAwaitVolume(pod));
  return isSupply && hasLaterPeer(one, startedAtMs);
}

/** It takes one workload fewer, and a longer wait, if each failure is plainly the node's. One is never enough for that. */
export function countFewest(least: number): number {
  return least > 2 ? least - 1 : least;
}

export function weighFailing(
  node: NodeView,
  all: readonly Failing[],
  least: number,
  forMs: number,
): Suspicion | undefined {
  if (all.length < countFewest(least)) return undefined;
  const isWidespread = 2 * all.length > countComparable(node, all);
  // A dependency that is down fails only the pods that start, wherever they do. Some peer must have started since.
  const firstStartMs = Math.min(...all.map(({ startedAtMs = Infinity }) => startedAtMs));
  const controls = all.filter((one) => one.startedAtMs !== undefined && hasLaterPeer(one, firstStartMs));
  const isControlled = controls.length > 0;
  const failing = all.filter(
    (one) => one.startedAtMs === undefined || isControlled || (isWidespread && hasWorkedHere(one)),
  );

  const taken = new Set<string>();
  const unrelated = failing
    .toSorted((a, b) => a.dueMs - b.dueMs)
    .filter((one) => {
      const ties = listTies(one, isWidespread);
      const isTied = ties.some((tie) => taken.has(tie));
      for (const tie of ties) taken.add(tie);
      return !isTied;
    });
  const plain = unrelated.filter(isPlainlyTheNodes);
  const dueMs = Math.min(
    unrelated[least - 1]?.dueMs ?? Infinity,
    (plain[countFewest(least) - 1]?.dueMs ?? Infinity) + forMs,
  );
  const controlMs = isControlled ? Math.min(...controls.map(({ peerStartedAtMs }) => peerStartedAtMs)) : NEVER;
  return Number.isFinite(dueMs) ? { failing, dueMs, controlledAtMs: controlMs + PROVEN_AFTER_MS } : undefined;
}
