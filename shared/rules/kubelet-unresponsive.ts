import { isUnderRemediation } from '../model/replacement.js';
import type { BuiltIn, Finding, RuleContext, Verdict } from '../model/rule.js';
import { HANG_SETTINGS as SETTINGS } from '../model/settings/node-tests.js';
import type { OptionsOf } from '../model/settings/settings.js';
import { listSome } from '../model/text.js';
import { formatDuration, formatSeconds, formatTime, MINUTE_MS, NEVER, SECOND_MS, secondsToMs } from '../model/time.js';
import { claimsReady, type NodeView } from '../model/view.js';
import { probe } from '../node-tests/probe.js';
import { awaitAlibi, findGrace } from './evidence/hang-alibi.js';
import {
  type Answer,
  type Ask,
  answersOf,
  describeAsk,
  ignoredAsks,
  lastHeardMs,
  stalledAsks,
} from './evidence/kubelet-asks.js';
import { findKubeletUpSinceMs } from './evidence/kubelet-uptime.js';
import { findPendingProbe, isLoopProbe, probeTimeoutMs } from './evidence/probes.js';
import { type Proof, prove } from './evidence/proof.js';
import { arePeersSilent } from './evidence/shared-fault.js';
import {
  type Comparison,
  type Detection,
  isRequested,
  type Recovery,
  type TestedRule,
  type TestResult,
} from './tested-rule.js';

const ID = 'kubelet-unresponsive';
type Options = OptionsOf<typeof SETTINGS>;
const MOST_PODS_SHOWN = 10;
const LONGEST_CHATTER_MS = 4 * MINUTE_MS;
/** A working kubelet has answered by then, unless it is starved. */
const ANSWER_MS = 3 * SECOND_MS;
/** Where the log is all there is, its silence must outlast a difference between API servers' clocks. */
const LOG_ALONE_MS = 15 * SECOND_MS;

export const kubeletUnresponsive: TestedRule<Options> & BuiltIn<typeof ID, typeof SETTINGS> = {
  id: ID,
  severity: 'critical',
  why: 'Kubernetes trusts the lease alone, so the node stays Ready and keeps receiving pods that never start.',
  needs: ['leases', 'bindings', 'pod-reports'],
  withoutLog: 'pods',
  fix: [
    { command: 'journalctl -u kubelet --since -15m', purpose: 'see where the kubelet stopped; run it on the node' },
    {
      command: 'systemctl restart kubelet',
      purpose: 'restart the kubelet; run it on the node, or reboot or replace the machine',
    },
  ],
  settings: SETTINGS,
  test: probe,
  actions: (settings) => ['probe', 'fence', ...(settings.evict.enabled ? (['evict'] as const) : [])],

  explain({ node }, { ignoredPodSeconds }) {
    const [ask] = ignoredAsks(node);
    if (!ask) return 'no pod is waiting for the kubelet';
    return `no word yet of ${describeAsk(ask)}; fires after ${formatSeconds(ignoredPodSeconds)} under a fresh lease and Ready=True`;
  },

  detect(node, context, { open, isTestable }) {
    // Once open, a finding ends on evidence alone, and not because its pods went or the feed had a gap.
    if (open)
      return callForProbe(node, context, open.sinceMs, (test) => ({
        finding: open,
        ...describeQuiet(open.sinceMs, test),
      }));
    if (node.lease.state !== 'fresh' || !claimsReady(node.ready)) return undefined;
    const asks = ignoredAsks(node);
    return asks[0] ? suspectIgnored(node, context, asks, isTestable) : suspectStalled(node, context);
  },

  findEnding,
  findRecovery(node, sinceMs) {
    const answer = answersOf(node, true).findLast(({ askMs }) => askMs >= sinceMs);
    return answer && describeAnswer(answer);
  },
  findStartMs: countFromMs,
  findGrace,
  readRepair: ({ setNotReady, evict }) => ({ setNotReady, evict: evict.enabled ? evict : undefined }),
};

function describeAnswer({ atMs, did, pod }: Answer): Recovery {
  return { atMs, summary: `The kubelet ${did} ${pod.key}.` };
}

function describeQuiet(quietSinceMs: number | undefined, { comparison }: TestResult): Verdict {
  return {
    quietSinceMs,
    quietPeers: comparison?.state === 'shared' && !comparison.areHeard ? comparison.peers : undefined,
  };
}

function callForProbe(
  node: NodeView,
  context: RuleContext<Options>,
  sinceMs: number,
  conclude: NonNullable<Detection['conclude']>,
): Detection {
  // A node that has ignored nothing but a probe may be someone's peer, so its own comparison waits for that one's end.
  const { key, boundAtMs: probedAtMs = Infinity } = findPendingProbe(node) ?? {};
  const { probeAfterSeconds, ignoredPodSeconds } = context.options;
  const waitMs = isRequested(context, probe, key)
    ? secondsToMs(probeAfterSeconds)
    : Math.max(1.25 * probeTimeoutMs(context), 0.75 * secondsToMs(ignoredPodSeconds));
  const suspicion = { sinceMs, why: 'a working kubelet rejects a probe pod within seconds' };
  return { suspicion, comparesAtMs: sinceMs < probedAtMs ? NEVER : probedAtMs + waitMs, conclude };
}

/** A kubelet gets its full time again after a restart, an outage, or any sign that it is working through a backlog. */
function countFromMs(node: NodeView, context: RuleContext): number {
  return Math.max(findKubeletUpSinceMs(node, context), context.lastResolvedAtMs);
}

/**
 * The last sign that the kubelet is only behind. A starved one can take minutes over a probe while it works through
 * older pods. One that has lost its pod watch still calls about older pods too, for ever, so that excuse has a limit.
 */
function findBacklogMs(node: NodeView, { pod: asked, atMs }: Ask): number {
  const isProbe = isLoopProbe(asked);
  let [workedAtMs, heardAtMs] = [NEVER, NEVER];
  for (const pod of isProbe ? node.pods.filter(({ boundAtMs = NEVER }) => boundAtMs < atMs) : node.notablePods) {
    workedAtMs = Math.max(workedAtMs, pod.acceptedAtMs ?? NEVER, pod.progressedAtMs ?? NEVER);
    if (isProbe) heardAtMs = Math.max(heardAtMs, lastHeardMs(pod));
  }
  return Math.max(workedAtMs, Math.min(heardAtMs, atMs + LONGEST_CHATTER_MS));
}

function suspectIgnored(
  node: NodeView,
  context: RuleContext<Options>,
  asks: readonly Ask[],
  isTestable: boolean,
): Detection | undefined {
  const { ignoredPodSeconds, probeAfterSeconds } = context.options;
  const timeoutMs = secondsToMs(ignoredPodSeconds);
  const isReadable = context.requestRead('to see the pod') !== undefined;
  // An answer may lie in a gap of the feed or of the lease, so the log says nothing of an ask from before one.
  const loggedFromMs = Math.max(context.feedAliveSinceMs, node.lease.liveSinceMs ?? NEVER);
  const isInLog = ({ pod, atMs }: Ask): boolean =>
    !context.isBlindTo('pod-reports') && (isLoopProbe(pod) || atMs >= loggedFromMs);
  const isRead = ({ pod, kind }: Ask): boolean => kind === 'binding' && pod.listedAtMs !== undefined;
  const ask = asks.find((one) => isRead(one) || isInLog(one)) ?? (asks[0] as Ask);
  const leastMs = isReadable || isRead(ask) ? 0 : LOG_ALONE_MS;
  const suspectMs = Math.min(Math.max(secondsToMs(probeAfterSeconds), leastMs), timeoutMs);
  // A read follows at `suspectMs` by the wall clock. The log trails that, and need only have passed a usual answer's time.
  const loggedSilenceMs = isReadable ? Math.min(ANSWER_MS, suspectMs) : suspectMs;
  // A kubelet that has restarted begins a pod's grace period again.
  const dueMs = Math.max(ask.atMs, countFromMs(node, context)) + (ask.dueMs - ask.atMs);
  const fromMs = Math.max(dueMs, findBacklogMs(node, ask));
  // A read shows that a pod is still there, but not what its kubelet has said since its deletion.
  if (ask.kind === 'deletion' && !isInLog(ask)) return suspectWeakly(node, context, ask, fromMs, timeoutMs);
  const isIgnoredFor = (forMs: number): Proof => {
    if (
      !isRead(ask) &&
      !isLoopProbe(ask.pod) &&
      context.silentFor(fromMs, ask.kind === 'deletion' ? forMs : loggedSilenceMs) === undefined
    )
      return { wants: [] };
    return prove(node, context, {
      fromMs,
      forMs,
      shownAtMs: ask.pod.listedAtMs,
      isLogged: isInLog(ask),
      why: `no word of ${describeAsk(ask)}`,
    });
  };

  const suspected = isIgnoredFor(suspectMs);
  if (suspected.atMs === undefined && !isLoopProbe(ask.pod)) {
    const isUnprovable = !isReadable && !isInLog(ask) && !node.unlogged;
    return isUnprovable
      ? suspectWeakly(node, context, ask, fromMs, timeoutMs)
      : suspected.wants[0] && { wants: suspected.wants };
  }
  return callForProbe(node, context, ask.atMs, (test) => {
    // A probe that was really ignored for its whole time, beside a peer and with no sign of a backlog, leaves nothing to wait for.
    const { comparison, sentAtMs = NEVER, failedAtMs = Infinity } = test;
    const provenAtMs =
      test.pod && comparison?.state === 'passed' && comparison.peer ? Math.max(failedAtMs, comparison.atMs) : Infinity;
    const byProbeMs = Math.max(probeTimeoutMs(context), provenAtMs - fromMs);
    const { atMs, wants } = isIgnoredFor(Math.min(timeoutMs, byProbeMs));
    const quiet = describeQuiet(suspected.atMs === undefined ? undefined : ask.dueMs, test);
    const reads = [...suspected.wants, ...wants];
    // While an alert says that healthy kubelets cannot answer, only a word from a peer sets this one apart.
    const refusal = context.findingOfFleet('kubelet-writes-refused');
    if ((refusal || arePeersSilent(context)) && !isSetApart(comparison, refusal))
      return { ...(refusal ? {} : quiet), wants: reads };
    // The page should say whether the fault is the node's own, but not at the price of never coming.
    const isUndecided = comparison?.state === 'waiting' && !context.hasCome(sentAtMs + 2 * probeTimeoutMs(context));
    if (atMs === undefined || (node.lease.renewedAtMs ?? NEVER) <= ask.dueMs || isUndecided)
      return { ...quiet, wants: reads };
    const awaited = awaitAlibi(node, context, { ask, test, isTestable, atMs, suspectAtMs: fromMs + suspectMs });
    return awaited ? { ...quiet, wants: awaited } : { ...quiet, finding: buildFinding(node, ask, asks, atMs) };
  });
}

function isSetApart(comparison: Comparison | undefined, refusal: Finding | undefined): boolean {
  // Two hung nodes would wait for each other. A refusal with no code was found by kubelets' Events, and this one records none.
  if (comparison?.state === 'waiting') return comparison.isGraceOver === true && refusal?.evidence.code === null;
  return comparison?.state === 'passed' || (comparison?.state === 'shared' && comparison.areHeard);
}

function buildFinding(node: NodeView, ask: Ask, asks: readonly Ask[], atMs: number): Finding {
  const past = ask.kind === 'deletion' ? ' past twice its grace period' : '';
  // At verbosity 0 the users' pods get a first status, and only ours is ignored outright.
  const stuck = stalledAsks(node).filter((one) => ask.pod.isProbe && one.kind === 'binding' && one.atMs < ask.atMs);
  const waiting = stuck.length > 0 ? ` Waiting to start: ${listSome(stuck.map(({ pod }) => pod.key))}.` : '';
  return {
    sinceMs: ask.atMs,
    atMs,
    summary: `The kubelet has ignored ${describeAsk(ask)}, for ${formatDuration(atMs - ask.dueMs)}${past}, while its lease renews.${waiting}`,
    evidence: {
      ignored: asks
        .filter((other) => other.atMs <= atMs)
        .slice(0, MOST_PODS_SHOWN)
        .map((other) => ({ pod: other.pod.key, ask: other.kind, at: formatTime(other.atMs) })),
      leaseRenewedAt: formatTime(node.lease.renewedAtMs ?? atMs),
      ready: node.ready?.status ?? 'not in the input; taken for True',
    },
  };
}

/** Weaker signs, and idleness if a setting asks, call for a probe and raise no finding. */
function suspectStalled(node: NodeView, context: RuleContext<Options>): Detection | undefined {
  const { stalledPodSeconds, routineProbeSeconds } = context.options;
  const [stalled] = stalledAsks(node);
  if (stalled) {
    const fromMs = Math.max(stalled.dueMs, countFromMs(node, context));
    return suspectWeakly(node, context, stalled, fromMs, secondsToMs(stalledPodSeconds));
  }
  if (routineProbeSeconds === 0) return undefined;
  const idleSinceMs = Math.max(node.firstSeenAtMs, node.answeredAskMs);
  if (!context.hasCome(idleSinceMs + secondsToMs(routineProbeSeconds))) return undefined;
  const why = `the kubelet has had nothing to answer since ${formatTime(idleSinceMs)}`;
  return { suspicion: { sinceMs: idleSinceMs, why, strength: 'routine' } };
}

function suspectWeakly(
  node: NodeView,
  context: RuleContext<Options>,
  ask: Ask,
  fromMs: number,
  waitMs: number,
): Detection | undefined {
  const hasLasted = (ask.pod.listedAtMs ?? NEVER) >= fromMs + waitMs || context.silentFor(fromMs, waitMs) !== undefined;
  if (!hasLasted || findPendingProbe(node) || node.unlogged?.isSure) return undefined;
  const why = `${describeAsk(ask)}, has not ${ask.kind === 'binding' ? 'started' : 'gone'}; that can happen on a healthy node too`;
  return { suspicion: { sinceMs: ask.atMs, why, strength: 'weak' } };
}

function findEnding(node: NodeView, _context: RuleContext, finding: Finding): Verdict['resolved'] {
  const { sinceMs } = finding;
  const { ready, facts } = node;
  const isUnderTest = facts?.fence !== undefined || findPendingProbe(node) !== undefined;
  const answer = answersOf(node, isUnderTest).find(({ askMs }) => askMs >= sinceMs);
  if (answer) return describeAnswer(answer);
  // A remediator may be acting on the fence's condition, and its reboot is no end of the hang.
  if (ready && !claimsReady(ready) && !(facts?.fence?.tainted && isUnderRemediation(facts.taints))) {
    const summary = `The node's Ready condition is ${ready.status}, so Kubernetes no longer trusts it.`;
    return { atMs: ready.atMs, summary };
  }
  const restart = isUnderTest ? undefined : node.restarts.find(({ atMs }) => atMs > finding.atMs);
  return restart && { atMs: restart.atMs, summary: 'The kubelet restarted.', ending: 'unknown' };
}
