import type { NodeFacts } from '../../model/node-facts.js';
import type { RuleContext } from '../../model/rule.js';
import { MINUTE_MS, NEVER, SECOND_MS } from '../../model/time.js';
import type { NodeView, Replicas } from '../../model/view.js';
import { listReplicaGroups } from '../../model/workload.js';
import { findTrouble, mayAwaitVolume, nameWorkload, PROVEN_AFTER_MS, type Trouble } from './trouble.js';

// How the like of a failing pod fares on other nodes.

/** A peer that started no longer than this before the pod met much the same registry, Secrets and dependencies. */
const RECENT_MS = 15 * MINUTE_MS;
/** Replicas that are made together are bound within this. */
const TOGETHER_MS = 10 * SECOND_MS;

export interface Comparison {
  /** Names the replicas. With no others of its own, a workload is compared with the pods that have its images. */
  readonly peerGroup: string;
  readonly isByImages: boolean;
  /** Healthy replicas on other nodes, and those that fail there. */
  readonly healthy: number;
  readonly failing: number;
  /** On nodes of the same kind it nearly always works. */
  readonly isOutlier: boolean;
  /** A node of the same pool runs it. */
  readonly worksInPool: boolean;
  /** When the newest healthy replica that had to do the same work came to its node. */
  readonly peerStartedAtMs: number;
  readonly outageEndedAtMs: number;
  /** Its failures on this node, and its successes there since this one. */
  readonly here: { readonly failures: number; readonly successes: number };
}

interface Tally {
  readonly facts: NodeFacts | undefined;
  healthy: number;
  failingPods: number;
  failingNodes: number;
}

interface Start {
  readonly node: string;
  readonly atMs: number;
}

interface Census {
  readonly byNode: ReadonlyMap<string, Tally & { readonly newestBoundAtMs: number }>;
  readonly byKind: readonly Tally[];
  /** Newest first: each node's first healthy replica, which had to pull the image, and those with each node's last. */
  readonly firstStarts: readonly Start[];
  readonly starts: readonly Start[];
}

/** When a thousand nodes fail, each asks after the same replicas. */
const censuses = new WeakMap<Replicas, Census>();

function takeCensus(replicas: Replicas, nowMs: number): Census {
  const byNode = new Map<string, Tally & { newestBoundAtMs: number }>();
  const byKind = new Map<string, Tally>();
  const [firstStarts, starts]: [Start[], Start[]] = [[], []];
  for (const { node, facts, healthy, others, oldestBoundAtMs = NEVER, newestBoundAtMs = NEVER } of replicas.nodes) {
    // An image that is not found counts against no node, and is still a failure there.
    const failingPods = others.filter((pod) => findTrouble(pod, nowMs) || (!pod.ended && pod.waitingMessage)).length;
    const failingNodes = Math.min(1, failingPods);
    byNode.set(node, { facts, healthy, failingPods, failingNodes, newestBoundAtMs });
    const key = facts ? `${facts.pool} ${facts.arch} ${facts.windows}` : '';
    const kind = byKind.get(key) ?? { facts, healthy: 0, failingPods: 0, failingNodes: 0 };
    byKind.set(key, kind);
    kind.healthy += healthy;
    kind.failingPods += failingPods;
    kind.failingNodes += failingNodes;
    if (oldestBoundAtMs === NEVER) continue;
    firstStarts.push({ node, atMs: oldestBoundAtMs });
    starts.push({ node, atMs: oldestBoundAtMs }, { node, atMs: newestBoundAtMs });
  }
  for (const list of [firstStarts, starts]) list.sort((a, b) => b.atMs - a.atMs);
  const census = { byNode, byKind: [...byKind.values()], firstStarts, starts };
  censuses.set(replicas, census);
  return census;
}

export function compareReplicas(node: NodeView, context: RuleContext, { pod, symptom, sinceMs }: Trouble): Comparison {
  const replicas = context.listReplicas(pod);
  const { byNode, byKind, firstStarts, starts } = censuses.get(replicas) ?? takeCensus(replicas, context.nowMs);
  const own = byNode.get(node.name);
  // A node that rejects a pod is given its replacement, hundreds of times over.
  const failures = symptom === 'rejected' ? 'failingNodes' : 'failingPods';
  /** A node whose facts are not known is taken to be alike. */
  const addUp = (isAlike: (a: NodeFacts, b: NodeFacts) => boolean): { healthy: number; failing: number } => {
    const kinds = byKind.filter(({ facts }) => !facts || !node.facts || isAlike(node.facts, facts));
    const sum = (field: 'healthy' | typeof failures): number =>
      Math.max(0, kinds.reduce((total, kind) => total + kind[field], 0) - (own?.[field] ?? 0));
    return { healthy: sum('healthy'), failing: sum(failures) };
  };
  const all = addUp(() => true);
  const alike = addUp((a, b) => a.windows === b.windows && (a.arch ?? b.arch) === (b.arch ?? a.arch));
  const pool = addUp((a, b) => a.pool === b.pool);
  const mayBePulling = symptom === 'pull' || (symptom === 'stuck' && !mayAwaitVolume(pod));
  const start = (mayBePulling ? firstStarts : starts).find(
    (peer) => peer.node !== node.name && context.hasCome(peer.atMs + PROVEN_AFTER_MS),
  );
  const isByImages = replicas.by === 'images';
  const worksOnAlike = alike.healthy > 0 && alike.healthy + replicas.moreHealthy >= 2 * alike.failing;
  return {
    peerGroup: (isByImages ? listReplicaGroups(pod.workload, pod.uses)[1] : undefined) ?? nameWorkload(pod),
    isByImages,
    healthy: all.healthy + replicas.moreHealthy,
    failing: all.failing,
    isOutlier: worksOnAlike && pool.healthy >= pool.failing,
    worksInPool: pool.healthy > 0,
    peerStartedAtMs: start?.atMs ?? NEVER,
    outageEndedAtMs: replicas.outageEndedAtMs ?? NEVER,
    here: { failures: own?.failingPods ?? 1, successes: own && own.newestBoundAtMs > sinceMs ? own.healthy : 0 },
  };
}

/** An old replica says nothing of a pod that cannot start today. */
export function hasRecentPeer({ peerStartedAtMs, isByImages }: Comparison, startedAtMs: number): boolean {
  // Pods with the same images may be the last good revision of a bad rollout.
  return peerStartedAtMs >= startedAtMs - (isByImages ? TOGETHER_MS : RECENT_MS);
}

/** A replica that started well since then shows that whatever the two share was working. */
export function hasLaterPeer({ peerStartedAtMs }: Comparison, startedAtMs: number): boolean {
  return peerStartedAtMs >= startedAtMs - TOGETHER_MS;
}
