import type { Want } from '../model/rule.js';
import { MINUTE_MS, NEVER, secondsToMs } from '../model/time.js';
import type { NodeView, PodView } from '../model/view.js';
import { isSettled, isStanding, type NodeTest } from '../node-tests/definition.js';
import { findObstacle } from '../node-tests/obstacle.js';
import { findUndisturbedSinceMs, isWorking, proveNoSandbox } from '../rules/evidence/canaries.js';
import { listPressures } from '../rules/evidence/describe.js';
import { findPendingProbe } from '../rules/evidence/probes.js';
import { type Proof, prove } from '../rules/evidence/proof.js';
import { findTestOfPod, TESTED_RULES } from '../rules/node-tests.js';
import type { Recovery, Suspicion, TestedRule, TestResult } from '../rules/tested-rule.js';
import type { RemediationContext } from './context.js';

// Sending a test pod, reading it, sending the next and deleting it, alike for every test.

/** An admitted pod is then replaced, since the usual alert on a Pending pod waits 15 minutes. */
const POD_LIFE_MS = 10 * MINUTE_MS;
/** After an admitted test was rejected, the next waits this many intervals, unless the node shows that it has room. */
const INTERVALS_WHEN_FULL = 5;

/**
 * A kubelet's Event about a probe is sent once, and its status takes two calls, tried every 10 s. With half of all calls
 * failing, a healthy one is silent for 45 s at one probe in eight, and for this much longer at one in 40,000.
 */
const SILENCE_STRETCH_MS = 5 * MINUTE_MS;

export interface TestRun extends TestResult {
  /** No pod was sent: a replay takes the log's silence for its answer. */
  readonly isAssumed?: boolean;
  /** The pod that failed still stands, so a write can check it again. */
  readonly isProof?: boolean;
  readonly wants: Want[];
}

export function listTestPods(node: NodeView, { name }: NodeTest): PodView[] {
  return node.notablePods.filter(({ test }) => test === name);
}

/** The newest pass, among the pods that were bound since then. */
export function findPass(node: NodeView, test: NodeTest, sinceMs: number): Recovery | undefined {
  const pod = listTestPods(node, test).findLast((one) => test.findPassMs(one) !== undefined);
  if (!pod || (pod.boundAtMs ?? NEVER) < sinceMs) return undefined;
  return { atMs: test.findPassMs(pod) ?? NEVER, summary: test.describePass(pod) };
}

/** Whether a failure there would be the node's fault. With `isRecheck` it has failed before. */
export function isFit(node: NodeView, test: NodeTest, isRecheck: boolean): boolean {
  if (!test.isAdmitted) return true;
  // The log's word on a condition is newer than the Node's.
  const facts = node.facts && {
    ...node.facts,
    conditions: node.facts.conditions.filter(({ type }) => type === 'NetworkUnavailable'),
  };
  return !node.isDeparting && listPressures(node).length === 0 && !(facts && findObstacle(facts, isRecheck));
}

/** Reads the pod from the API server, to show that it had not passed `forMs` after `fromMs`. */
export function proveUnpassed(
  node: NodeView,
  context: RemediationContext,
  test: NodeTest,
  pod: PodView | undefined,
  [fromMs, forMs]: readonly [number, number],
): Proof {
  if (pod && test.isAdmitted && pod.sandboxAtMs === undefined) return proveNoSandbox(node, context, pod, fromMs, forMs);
  return prove(node, context, {
    fromMs,
    forMs,
    shownAtMs: pod?.listedAtMs,
    mostStretchMs: SILENCE_STRETCH_MS,
    why: `to see whether the ${test.name} passed`,
  });
}

/** One pod for a sign that is not worth more. Such pods keep their distance, unless they are routine. */
export function requestOnce(node: NodeView, context: RemediationContext, test: NodeTest, suspicion: Suspicion): Want[] {
  const { sinceMs, why, strength } = suspicion;
  const isTested = listTestPods(node, test).some(
    (pod) => isStanding(test, pod) || (test.isAdmitted && (pod.boundAtMs ?? NEVER) >= sinceMs),
  );
  if (isTested || findPendingProbe(node) || !isFit(node, test, false)) return [];
  if (test.isAdmitted && !isWorking(node, context)) return [];
  const [key, last] = [`${strength} ${sinceMs}`, context.attempt(test.name)];
  const intervalMs = secondsToMs(context.settings.probe.intervalSeconds);
  const isSoon = strength === 'weak' && last && last.key !== key && !context.hasCome(last.sentAtMs + intervalMs);
  return isSoon ? [] : [{ action: test.name, key, why }];
}

/** After a pod that was rejected or deleted, the next keeps its distance. */
function isNextDue(
  node: NodeView,
  context: RemediationContext,
  test: NodeTest,
  last: PodView,
  isRecheck: boolean,
): boolean {
  const lastAtMs = last.boundAtMs ?? NEVER;
  const hasRoom = node.notablePods.some(
    (pod) => !pod.isProbe && !pod.ended && pod.writtenAtMs !== undefined && (pod.boundAtMs ?? NEVER) > lastAtMs,
  );
  const intervals = !test.isAdmitted || isRecheck || hasRoom ? 1 : INTERVALS_WHEN_FULL;
  return context.hasCome(lastAtMs + intervals * secondsToMs(context.settings.probe.intervalSeconds));
}

/**
 * Reads the rule's test. It keeps a pod on the node for as long as the suspicion or a failure lasts, so that a recovery
 * shows at once. `patience` stretches the deadline.
 */
export function runTest(
  node: NodeView,
  context: RemediationContext,
  rule: TestedRule,
  suspicion: Suspicion | undefined,
  patience = 1,
): TestRun {
  const { test } = rule;
  const times = test.readTimes(context.settings);
  const [usualMs, deadlineMs] = [times.usualMs, times.deadlineMs * patience];
  const all = listTestPods(node, test);
  const passed = all.findLast((pod) => test.findPassMs(pod) !== undefined);
  const sinceMs = Math.max(context.lastResolvedAtMs, (passed?.boundAtMs ?? NEVER) + 1);
  const pods = all.filter((pod) => isStanding(test, pod) || (pod.boundAtMs ?? NEVER) >= sinceMs);
  const findStartMs = (pod: PodView | undefined, sentAtMs = pod?.boundAtMs ?? NEVER): number =>
    Math.max(
      sentAtMs,
      (pod?.acceptedAtMs ?? NEVER) - usualMs,
      (rule.findStartMs ?? findUndisturbedSinceMs)(node, context, pod),
    );
  // An admitted pod that failed speaks for the node until the one that replaces it does. Steps may fail everywhere.
  const earlier = pods.findLast(
    (pod) =>
      test.isAdmitted &&
      (context.open !== undefined || !test.readSteps) &&
      pod.goneAtMs !== undefined &&
      !pod.ended &&
      test.isFailing(pod) &&
      (pod.listedAtMs ?? NEVER) >= findStartMs(pod) + deadlineMs,
  );
  const isRecheck = earlier !== undefined || context.open?.severity === 'critical';
  if (test.isAdmitted && !(isWorking(node, context) && isFit(node, test, isRecheck)))
    return { isUnfit: true, wants: [] };

  const [standing, last] = [pods.findLast((pod) => isStanding(test, pod)), pods.at(-1)];
  const before = earlier ? { pod: earlier, failedAtMs: findStartMs(earlier) + deadlineMs } : { pod: standing };
  const spell = `${suspicion?.sinceMs ?? earlier?.boundAtMs} after`;
  const isWanted = !standing && (suspicion || earlier) && !findPendingProbe(node);
  const wants: Want[] = [];
  if (isWanted && (!last || isNextDue(node, context, test, last, isRecheck))) {
    const why = suspicion?.why ?? `the node has failed a ${test.name} pod, and only one that passes clears it`;
    const recheck = (test.isAdmitted && isRecheck) || undefined;
    // Each key is acted on once, and a finding can outlast all that is known of its pods.
    const none = context.isLive && context.open ? Math.floor(context.nowMs / POD_LIFE_MS) : 'none';
    wants.push({ action: test.name, recheck, key: `${spell} ${all.at(-1)?.key ?? none}`, why });
  }
  const request = context.mayTest ? wants[0] : undefined;

  const sent = test.isAdmitted ? undefined : context.attempt(test.name);
  const assumedAtMs = sent?.state === 'assumed' && String(sent.key).startsWith(spell) ? sent.sentAtMs : undefined;
  const isAssumed = !standing && assumedAtMs !== undefined;
  const sentAtMs = assumedAtMs ?? standing?.boundAtMs;
  if (sentAtMs === undefined || node.lease.state !== 'fresh') return { ...before, request, sentAtMs, isAssumed, wants };

  const fromMs = findStartMs(standing, sentAtMs);
  const failed = proveUnpassed(node, context, test, standing, [fromMs, deadlineMs]);
  const late =
    usualMs === 0 || (test.isAdmitted && context.hasCome(fromMs + deadlineMs))
      ? { atMs: fromMs + usualMs, wants: [] }
      : proveUnpassed(node, context, test, standing, [fromMs, usualMs]);
  wants.push(...failed.wants, ...late.wants);
  // A kubelet that ignores a probe can pass no other test, which says nothing of that test.
  const isFailing =
    !standing || (test.isFailing(standing) && !(test.isAdmitted && (standing.deleted || findPendingProbe(node))));
  if (!isFailing) return { ...before, sentAtMs, wants };
  const result = failed.atMs === undefined ? before : { pod: standing, failedAtMs: failed.atMs, isProof: true };
  return { ...result, sentAtMs, isAssumed, lateAtMs: late.atMs ?? failed.atMs, wants };
}

/** Whether a test pod can be deleted. `suspecting` has the rules whose verdict on its node may still hang on it. */
export function isSpent(pod: PodView, suspecting: readonly string[], hasCome: (atMs: number) => boolean): boolean {
  const test = findTestOfPod(pod.key);
  // A step that has passed is not tried again, so such a pod would only stand in the way of a new one.
  const isAwaited = test?.readSteps
    ? TESTED_RULES.some((rule) => rule.test === test && suspecting.includes(rule.id))
    : suspecting.length > 0;
  if (!test || !isStanding(test, pod) || (isSettled(test, pod) && !isAwaited)) return true;
  return (test.isAdmitted || !isAwaited) && hasCome((pod.boundAtMs ?? NEVER) + POD_LIFE_MS);
}
