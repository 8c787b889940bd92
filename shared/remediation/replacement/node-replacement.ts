import { REQUEST_LIFETIME_MS } from '../../model/action.js';
import { TEST_NAMES } from '../../model/marks.js';
import { MARK_OF_CAUSE, REPLACEMENT_RULE, readCauseRule, type Target } from '../../model/replacement.js';
import type { BuiltIn, Finding, Verdict, Want } from '../../model/rule.js';
import { type ActiveReplaceSettings, findReplaceSettings } from '../../model/settings/replace.js';
import { formatSeconds, formatTime, SECOND_MS } from '../../model/time.js';
import type { NodeView, PodView } from '../../model/view.js';
import { listBadConditions } from '../../rules/evidence/bad-conditions.js';
import { TESTED_RULES } from '../../rules/node-tests.js';
import type { TestedRule } from '../../rules/tested-rule.js';
import type { Controller, RemediationContext } from '../context.js';
import { advance } from '../phases.js';
import { findPass, listTestPods, requestOnce } from '../testing.js';
import {
  beginPlan,
  describeProgress,
  isRebootedAsAsked,
  isUp,
  type Plan,
  type Progress,
  readPlan,
  readProgress,
} from './progress.js';
import { requestStep } from './steps.js';

const SETTINGS = {};
const MARKED = { isSuspected: true, isUnderTest: false, isFailing: false, isMarked: true };
const WITHDRAW_RETRY_MS = 30 * SECOND_MS;
/** These owners end the machine, whatever its kubelet does after the call. */
const TERMINATING_OWNERS = ['karpenter', 'autoscaling'];

export const nodeReplacement: Controller & BuiltIn<typeof REPLACEMENT_RULE, typeof SETTINGS> = {
  id: REPLACEMENT_RULE,
  severity: 'critical',
  why: 'Until the node recovers or is replaced, its pods cannot finish terminating, and a StatefulSet waits for them.',
  withoutLog: 'nodes',
  // A remediator's `out-of-service` taint can wait for our request to be withdrawn.
  judgesDepartures: true,
  settings: SETTINGS,
  actions: (_own, settings) => (findReplaceSettings(settings) ? [...TEST_NAMES, 'drain', 'replace'] : []),
  explain: () => 'it begins when a rule named in replace.rules has marked the node',

  evaluate(node, context) {
    const { open, nowMs } = context;
    const settings = findReplaceSettings(context.settings);
    const note = context.isLive ? node.facts?.replacement : undefined;
    if (!settings && !open && !note) return undefined;
    // After the loss of our state, the annotation is all that is left of the plan.
    const plan = open ? readPlan(open) : (note ?? (settings && findNewPlan(node, context, settings)));
    const why = 'the replacement is over';
    const withdrawal: Want[] = note
      ? [{ action: 'withdraw', replacement: note.target.id, why, retryMs: WITHDRAW_RETRY_MS }]
      : [];
    const wants = open ? [] : withdrawal;
    if (!plan || !settings?.rules.includes(plan.target.cause) || (!open && plan.atMs <= context.lastResolvedAtMs))
      return open || note ? { resolved: { atMs: nowMs, summary: OFF, ending: 'unknown' }, wants } : undefined;

    // A condition and a history are read, and need no test.
    const rule = TESTED_RULES.find(({ id }) => id === readCauseRule(plan.target));
    const progress = readProgress(node, context, plan, settings);
    const resolved = findEnding(node, context, rule, plan, progress, settings);
    // A call may still reboot a node that has recovered, so the taint outlasts the request.
    const isClosing = resolved && !resolved.ending && open && (note || isCallPending(node, context, rule));
    const keeps = MARK_OF_CAUSE[plan.target.cause];
    if (resolved && !resolved.ending && !open && note) return { resolved, wants, keeps };
    if (resolved && !isClosing) return open || note ? { resolved, wants } : undefined;
    const facts = { ...MARKED, ...describeProgress(context, progress) };
    const phase = rule ? context.readRule(rule.id).phase : advance('Marked', facts);
    const standing = {
      phase: rule ? undefined : phase,
      finding: open ?? buildFinding(plan, progress, settings),
      keeps,
    };
    const closing = isCallPending(node, context, rule) ? [] : withdrawal;
    if (isClosing) return { ...standing, wants: closing };
    // No canary is sent to a node that is out of service, and that taint may come off only after the withdrawal.
    if (settings.via === 'medik8s' && context.isLive && isRebootedAsAsked(node) && isUp(node) && node.isDeparting)
      return { ...standing, wants: closing };
    if (rule && !progress.cause && isUp(node))
      return { ...standing, wants: requestProofOfRecovery(node, context, rule) };
    return { ...standing, wants: open && requestStep(node, context, { rule, phase, plan, progress, settings }) };
  },
};

const OFF = 'Replacement was turned off.';

/** While a test pod still looks failed, only the annotation stops a second copy of the request, until that expires. */
function isCallPending(node: NodeView, context: RemediationContext, rule: TestedRule | undefined): boolean {
  const call = context.attempt('replace');
  if (call?.state !== 'done') return call?.state === 'sent';
  const isFailed = (pod: PodView): boolean => pod.goneAtMs === undefined && rule?.test.findPassMs(pod) === undefined;
  const looksFailed = rule !== undefined && listTestPods(node, rule.test).some(isFailed);
  return looksFailed && !context.hasCome(call.sentAtMs + REQUEST_LIFETIME_MS);
}

function findNewPlan(node: NodeView, context: RemediationContext, settings: ActiveReplaceSettings): Plan | undefined {
  if (node.facts?.removing || !(context.isMarked('fence') || context.isMarked('quarantine'))) return undefined;
  for (const rule of settings.rules) {
    const plan = beginPlan(node, context, rule);
    if (plan) return plan;
  }
  return undefined;
}

function requestProofOfRecovery(node: NodeView, context: RemediationContext, { test }: TestedRule): Want[] {
  const sinceMs = Math.max(node.ready?.atMs ?? 0, (listTestPods(node, test).at(-1)?.boundAtMs ?? 0) + 1);
  const why = `the node is back, and keeps its taint until it shows that it can ${test.ability}`;
  return requestOnce(node, context, test, { sinceMs, why, strength: 'weak' });
}

function buildFinding(plan: Plan, { startMs, calledAtMs }: Progress, settings: ActiveReplaceSettings): Finding {
  const { target, sinceMs, atMs } = plan;
  const { via, afterSeconds, approval } = settings;
  const consent = approval === 'manual' ? ', once a person approves' : '';
  const cause = readCauseRule(target);
  const reprieve = target.faults
    ? `It has had ${target.faults} faults in a day. Unless it is released`
    : `Unless it recovers from ${cause}`;
  const summary =
    calledAtMs === undefined
      ? `${reprieve} within ${formatSeconds(afterSeconds)}, by ${formatTime(startMs)}, the node is drained and replaced via ${via}${consent}. Cordon it to prevent that.`
      : `The node's owner was asked to replace it at ${formatTime(calledAtMs)}, for ${cause}.`;
  const evidence = Object.fromEntries(Object.entries({ ...target, via }).filter(([, value]) => value !== undefined));
  return { sinceMs, atMs, summary, evidence: evidence as Record<string, string> };
}

/** After the loss of our state, a condition is there before its finding is, and a history never comes back. */
function isJudged(node: NodeView, context: RemediationContext, target: Target): boolean {
  return target.faults !== undefined || !listBadConditions(node, context)[0]?.taints;
}

/** The engine ends it when the Node goes. Neither Ready=Unknown nor the end of the first finding does. */
function findEnding(
  node: NodeView,
  context: RemediationContext,
  rule: TestedRule | undefined,
  { target, sinceMs }: Plan,
  { cause, calledAtMs, isAccepted }: Progress,
  { via }: ActiveReplaceSettings,
): Verdict['resolved'] {
  const kind = MARK_OF_CAUSE[target.cause];
  const isDoomed = context.isLive && isAccepted && TERMINATING_OWNERS.includes(via);
  const fromMs = Math.max(sinceMs, cause?.sinceMs ?? sinceMs);
  const isTainted = context.isLive ? node.facts?.[kind]?.tainted : context.isMarked(kind);
  const isOver = !cause && isTainted && isJudged(node, context, target);
  const untested = isOver
    ? { atMs: context.nowMs, summary: `Its ${readCauseRule(target)} finding is over.` }
    : undefined;
  const tested = rule && (rule.findRecovery ? rule.findRecovery(node, fromMs) : findPass(node, rule.test, fromMs));
  const recovery = rule ? tested : untested;
  if (recovery && !isDoomed && isUp(node)) return { atMs: recovery.atMs, summary: recovery.summary };
  if (isTainted) return undefined;
  const summary =
    calledAtMs === undefined
      ? 'Our taint was taken off the node, which calls off its replacement.'
      : 'Our taint was taken off the node. Its owner had been called, and may still reboot or replace it.';
  return { atMs: context.nowMs, summary, ending: 'unknown' };
}
