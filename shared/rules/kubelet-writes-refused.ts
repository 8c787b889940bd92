import type { Evidence } from '../model/event.js';
import type { BuiltIn, FleetRule, Rule, RuleContext, Sign, Want } from '../model/rule.js';
import { atLeastOne, seconds } from '../model/settings/fields.js';
import type { OptionsOf } from '../model/settings/settings.js';
import { listSome } from '../model/text.js';
import { formatDuration, formatTime, MINUTE_MS, NEVER, secondsToMs } from '../model/time.js';
import type { NodeView, PodView } from '../model/view.js';
import { prove } from './evidence/proof.js';
import { judgeSharedFault } from './evidence/shared-fault.js';

const ID = 'kubelet-writes-refused';
const SETTINGS = {
  refusedSeconds: seconds(120).describe('How long writes are refused'),
  minNodes: atLeastOne(2).describe('Nodes that make it one finding about the cluster'),
};
type Options = OptionsOf<typeof SETTINGS>;
/** A node shows the fault after this share of the time, which leaves the rest for others to join it. */
const SIGN_SHARE = 1 / 4;
const QUIET_MS = MINUTE_MS;
const UNSEEN_CAUSE =
  'no audit record shows the refusal, but the kubelet reads pods or records Events about them, and their status stays empty';

export const kubeletWritesRefused: Rule<Options> & FleetRule<Options> & BuiltIn<typeof ID, typeof SETTINGS> = {
  id: ID,
  severity: 'warning',
  why: 'The kubelet works, but Kubernetes does not hear of it: new pods never become Ready, and failed ones stay in service.',
  withoutLog: 'pods',
  fix: [
    {
      command: 'kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations,validatingadmissionpolicies',
      purpose: 'find what refuses status writes, then mend it or exempt the group system:nodes',
    },
  ],
  settings: SETTINGS,
  actions: () => ['probe'],

  explain: ({ node: { refusals } }) =>
    refusals
      ? `a status write was last refused at ${formatTime(refusals.atMs)}, with ${refusals.code}`
      : 'no status write has been refused',

  evaluate(node, context) {
    const { open } = context;
    const limitMs = secondsToMs(context.options.refusedSeconds);
    const {
      sign,
      seenAtMs = NEVER,
      evidence = {},
      wants = [],
    } = findInLog(node, context, limitMs) ?? findByEvents(node, context, limitMs) ?? {};
    if (!sign && wants.length > 0) return { finding: open, wants };
    if (!sign)
      return open && { resolved: { atMs: context.nowMs, summary: "The kubelet's writes are no longer refused." } };
    if (open) return { finding: open, sign };

    // A peer's probe shows whether the fault is shared, even if that peer has no pods to report on.
    const peerTest = context.requestPeerTest('probe', sign.sinceMs);
    const atMs = Math.max(sign.sinceMs + limitMs, peerTest ? node.firstSeenAtMs + limitMs / 2 : NEVER);
    if (seenAtMs < atMs)
      return { sign, wants: !context.findingOfFleet(ID) && isFirstToShow(node) ? (peerTest ?? []) : [] };
    const summary = `The kubelet's status writes have been refused for ${formatDuration(atMs - sign.sinceMs)}: ${sign.cause}.`;
    return { sign, finding: { sinceMs: sign.sinceMs, atMs, summary, evidence } };
  },

  evaluateFleet: (fleet, context) =>
    judgeSharedFault(fleet.signs, context, {
      minNodes: context.options.minNodes,
      recovery: "No kubelet's writes are refused any more.",
      describe: (names, { cause, value = null }) => ({
        summary: `The status writes of ${names.length} kubelets are refused (${listSome(names)}): ${cause}. No node is blamed for it.`,
        evidence: { code: value, cause },
      }),
    }),
};

interface Refused {
  readonly sign?: Sign;
  readonly seenAtMs?: number | undefined;
  readonly evidence?: Evidence;
  readonly wants?: Want[];
}

/** Not as someone's peer, which would send probes all round the cluster. */
function isFirstToShow({ notablePods }: NodeView): boolean {
  return !notablePods.find(isUnwritten)?.isProbe;
}

function isUnwritten(pod: PodView): boolean {
  return (
    pod.touchedAtMs !== undefined && pod.writtenAtMs === undefined && pod.goneAtMs === undefined && !pod.isPastPending
  );
}

function findInLog({ refusals }: NodeView, context: RuleContext<Options>, limitMs: number): Refused | undefined {
  if (!refusals || refusals.atMs < refusals.fromMs + limitMs * SIGN_SHARE) return undefined;
  // A watch that takes over has not heard the silence that ended the last finding.
  if (refusals.atMs <= context.lastResolvedAtMs) return undefined;
  // A log that has stopped does not end it, unless it stays away.
  const isOver =
    context.silentFor(refusals.atMs, QUIET_MS) !== undefined || context.reached(refusals.atMs + 15 * QUIET_MS);
  if (isOver) return undefined;
  const { fromMs, atMs, code, message = null } = refusals;
  const cause = `the API server answers ${code}${message ? `, "${message}"` : ''}`;
  return {
    sign: { sinceMs: fromMs, atMs: fromMs + limitMs * SIGN_SHARE, cause, value: code },
    seenAtMs: atMs,
    evidence: { code, message },
  };
}

function findByEvents(node: NodeView, context: RuleContext<Options>, limitMs: number): Refused | undefined {
  const pod = node.notablePods.find((one) => isUnwritten(one) && one.listedAtMs !== undefined);
  if (pod?.boundAtMs === undefined) return undefined;
  // A timely log would show the refusal itself. Without one in it, this kubelet is only slow.
  const isLogged = context.feedAliveSinceMs <= pod.boundAtMs && !node.unlogged && !context.isBlindTo('pod-reports');
  if (isLogged && !context.hasCome(context.nowMs + QUIET_MS)) return undefined;
  // A kubelet gets a pod just before it writes to it, so only a later read shows that the write never came.
  const fromMs = pod.isTouchRead ? pod.boundAtMs : Math.max(pod.boundAtMs, pod.touchedAtMs ?? NEVER);
  const forMs = limitMs * SIGN_SHARE;
  const { atMs, wants } = prove(node, context, {
    fromMs,
    forMs,
    shownAtMs: pod.listedAtMs,
    isLogged: false,
    why: `${pod.key} has Events and no status`,
  });
  if (atMs === undefined) return { wants };
  return {
    sign: { sinceMs: fromMs, atMs, cause: UNSEEN_CAUSE },
    seenAtMs: pod.listedAtMs,
    evidence: { code: null, message: null, pod: pod.key },
  };
}
