import type { TestName } from '../model/marks.js';
import type { Peer, Want } from '../model/rule.js';
import { CLOCK_SLACK_MS, MINUTE_MS, NEVER, SECOND_MS } from '../model/time.js';
import type { NodeView, PodView } from '../model/view.js';
import { isSettled, isStanding, type NodeTest } from '../node-tests/definition.js';
import { findPendingProbe } from '../rules/evidence/probes.js';
import { NODE_TESTS } from '../rules/node-tests.js';
import type { Comparison, TestedRule } from '../rules/tested-rule.js';
import type { RemediationContext } from './context.js';
import { isFit, listTestPods, proveUnpassed, type TestRun } from './testing.js';

/** One peer may be broken too, by chance. */
const MOST_PEERS = 2;
/** Both peers' time is then up before the first would be judged as a suspect itself. */
const SECOND_PEER_AFTER_SHARE = 1 / 5;
/** A peer's test that was sent has shown up by then, or never will. */
const SENT_WAIT_MS = 10 * SECOND_MS;
/** `check --probe` tests every node, one after another. */
const CHECK_SPAN_MS = 10 * MINUTE_MS;

export type ComparisonRun = Comparison & { readonly wants: Want[] };

interface PeerResult extends Peer {
  readonly pod: PodView;
  readonly passedAtMs: number | undefined;
}

/** In a storm most tested nodes are suspects themselves, and no other suspect need look at them. */
const MAY_BE_PEER = new Map(
  NODE_TESTS.map((test) => [
    test,
    (node: NodeView): boolean =>
      listTestPods(node, test).some(
        (pod) => test.findPassMs(pod) !== undefined || test.isFairPeer(node, pod, undefined),
      ),
  ]),
);

function isSentSince({ boundAtMs = NEVER }: PodView, atMs: number): boolean {
  return boundAtMs >= atMs - CLOCK_SLACK_MS;
}

function listResults(
  context: RemediationContext,
  test: NodeTest,
  sinceMs: number,
  failed: PodView | undefined,
  failedAtMs: number,
): PeerResult[] {
  return context.listTestedPeers(MAY_BE_PEER.get(test) ?? Boolean).flatMap((peer) => {
    const pods = listTestPods(peer.node, test).filter((one) => isSentSince(one, sinceMs));
    const pod =
      pods.find((one) => test.findPassMs(one, failed) !== undefined && isSentSince(one, failedAtMs)) ??
      pods.findLast((one) => isStanding(test, one) || isSettled(test, one));
    if (!pod) return [];
    const passedAtMs = test.findPassMs(pod, failed);
    const isFair =
      passedAtMs !== undefined || (peer.node.lease.state === 'fresh' && test.isFairPeer(peer.node, pod, failed));
    return isFair ? [{ ...peer, pod, passedAtMs }] : [];
  });
}

/** It is not failing the test already, and has not turned one away. */
function mayTake(node: NodeView, test: NodeTest): boolean {
  const isUnpassed = (pod: PodView): boolean =>
    test.findPassMs(pod) === undefined && Boolean(pod.ended || pod.goneAtMs === undefined);
  return isFit(node, test, false) && !listTestPods(node, test).some(isUnpassed);
}

/**
 * Has the most alike of the healthy nodes take the test that this one has failed, at `fromMs` or later. A less alike
 * one does not overrule its result.
 */
export function compareWithPeers(
  context: RemediationContext,
  test: NodeTest,
  fromMs: number,
  failed?: PodView,
): ComparisonRun {
  const sinceMs = fromMs - (test.isAdmitted && !context.mayTest ? CHECK_SPAN_MS : 0);
  const { usualMs, deadlineMs } = test.readTimes(context.settings);
  // A step passes once and for all, so a peer's earlier pass says nothing of an outage that has begun since.
  const failedAtMs = (test.readSteps && context.mayTest ? failed?.newestFailureAtMs : undefined) ?? NEVER;
  const all = listResults(context, test, sinceMs, failed, failedAtMs);
  const results = all.filter(({ pod, passedAtMs }) => passedAtMs === undefined || isSentSince(pod, failedAtMs));
  const last = context.attempt(test.name, 'peer');
  const lastPeer =
    last && 'peer' in last.task && String(last.key).startsWith(`${sinceMs} `) ? last.task.peer : undefined;
  const isLastLost =
    lastPeer !== undefined && last?.state !== 'sent' && context.hasCome((last?.endedAtMs ?? 0) + SENT_WAIT_MS);
  const next =
    context.findTestablePeer((node) => !(isLastLost && node.name === lastPeer) && mayTake(node, test)) ??
    (isLastLost ? context.findTestablePeer((node) => mayTake(node, test)) : undefined);
  const likeness = Math.max(next?.likeness ?? NEVER, ...results.map((result) => result.likeness));
  const alike = results.filter((result) => result.likeness === likeness);

  const passed = alike.find(({ passedAtMs }) => passedAtMs !== undefined);
  const needsAnother = next?.likeness === likeness && alike.length < MOST_PEERS;
  if (passed || (!context.isLive && (needsAnother || alike.length === 0)))
    return { state: 'passed', peer: passed?.node.name, pod: passed?.pod, atMs: passed?.passedAtMs ?? NEVER, wants: [] };
  if (needsAnother) {
    const lastAtMs = Math.max(...alike.map(({ pod }) => pod.boundAtMs ?? NEVER));
    const isOnItsWay = lastPeer !== undefined && !isLastLost && !results.some(({ node }) => node.name === lastPeer);
    if (isOnItsWay || !context.hasCome(lastAtMs + usualMs + deadlineMs * SECOND_PEER_AFTER_SHARE))
      return { state: 'waiting', wants: [] };
    const peer = next.node.name;
    const why = `a healthy peer, ${peer}, must show that it can ${test.ability}`;
    return {
      state: 'waiting',
      wants: [{ action: test.name, peer, key: `${sinceMs} ${peer} ${isLastLost ? last?.id : ''}`, why }],
    };
  }
  // A peer whose pass came too early is free for a new test once its pod has gone.
  if (alike.length === 0) return { state: all.length > 0 ? 'waiting' : 'alone', wants: [] };
  const hasFailed = ({ pod }: PeerResult): boolean => {
    const dueMs = context.findDeadlineMs(pod.boundAtMs ?? NEVER, deadlineMs);
    return isSettled(test, pod) || (pod.listedAtMs ?? NEVER) >= dueMs || (!context.isLive && context.hasCome(dueMs));
  };
  const peers = alike.filter(hasFailed).map(({ node }) => node.name);
  // Not by the log, which may lack the suspect's records alone.
  const areHeard = alike.every(({ pod }) => pod.isTouchRead);
  return peers.length >= Math.min(MOST_PEERS, alike.length)
    ? { state: 'shared', peers: peers.slice(0, MOST_PEERS), areHeard, wants: [] }
    : { state: 'waiting', wants: [] };
}

function hasPendingProbe(node: NodeView): boolean {
  return findPendingProbe(node) !== undefined;
}

/** A peer's pass counts once the node has had whatever further time its rule gives it. */
export function compareRun(node: NodeView, context: RemediationContext, rule: TestedRule, run: TestRun): ComparisonRun {
  const { pod, sentAtMs = NEVER } = run;
  const compared = compareWithPeers(context, rule.test, Math.max(sentAtMs, context.apiUpSinceMs), pod);
  if (compared.state !== 'passed' || !context.isLive || !pod) return compared;
  const grace = rule.findGrace?.(node, context, pod);
  if (!grace) return compared;
  if (grace.isLast && context.listTestedPeers(hasPendingProbe).length > 0)
    return { state: 'waiting', isGraceOver: context.hasCome(compared.atMs + grace.forMs), wants: [] };
  const { atMs, wants } = proveUnpassed(node, context, rule.test, pod, [compared.atMs, grace.forMs]);
  return atMs === undefined ? { state: 'waiting', wants } : compared;
}

/** For a rule that only wants to know whether a fault is shared. */
export function requestPeerTest(context: RemediationContext, name: TestName, sinceMs: number): Want[] | undefined {
  const test = NODE_TESTS.find((one) => one.name === name);
  return test && context.mayTest ? compareWithPeers(context, test, sinceMs).wants : undefined;
}
