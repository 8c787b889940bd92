import type { BuiltIn, FleetRule, Rule } from '../model/rule.js';
import { atLeastOne, seconds } from '../model/settings/fields.js';
import type { OptionsOf } from '../model/settings/settings.js';
import { formatDuration, formatSeconds, MINUTE_MS, NEVER, secondsToMs } from '../model/time.js';
import { claimsReady } from '../model/view.js';
import { describeReady } from './evidence/describe.js';
import { prove } from './evidence/proof.js';
import { judgeAlike } from './evidence/shared-fault.js';

const ID = 'node-not-ready';
const SETTINGS = {
  notReadySeconds: seconds(600).describe('How long the node is not Ready'),
  shutDownSeconds: seconds(3600).describe('The wait after a graceful shutdown'),
  minNodes: atLeastOne(3).describe('Nodes that make it one finding about the cluster'),
};
type Options = OptionsOf<typeof SETTINGS>;
/** The node controller gives up on a kubelet that registered and never reported after this long. */
const STARTUP_GRACE_MS = MINUTE_MS + 15_000;

export const nodeNotReady: Rule<Options> & FleetRule<Options> & BuiltIn<typeof ID, typeof SETTINGS> = {
  id: ID,
  severity: 'warning',
  why: 'The node runs no new pods and nothing is replacing it, so the cluster is short of what it pays for.',
  withoutLog: 'nodes',
  fix: [
    { command: 'kubectl describe node NODE', purpose: "read the Ready condition's message and the node's Events" },
    { command: 'journalctl -u kubelet --since -30m', purpose: 'see why; run it on the node, or replace the machine' },
  ],
  settings: SETTINGS,
  actions: () => [],

  explain: ({ node }, { notReadySeconds }) =>
    `Ready is ${describeReady(node)}; fires after ${formatSeconds(notReadySeconds)} of False or Unknown, unless the node is cordoned or being removed`,

  evaluate(node, context) {
    const { open } = context;
    const { ready, facts, bornAtMs = NEVER } = node;
    if (!ready || claimsReady(ready))
      return open && { resolved: { atMs: ready?.atMs ?? context.nowMs, summary: 'The node is Ready.' } };
    const history = node.history('Ready');
    const lastReady = history.findLastIndex(claimsReady);
    const sinceMs = (history[lastReady + 1] ?? ready).atMs;
    const isStillborn = lastReady < 0 && sinceMs - bornAtMs <= STARTUP_GRACE_MS;
    const { notReadySeconds, shutDownSeconds } = context.options;
    const forMs = secondsToMs(node.isDeparting ? Math.max(shutDownSeconds, notReadySeconds) : notReadySeconds);
    const cause = isStillborn ? 'joined and never became Ready' : 'are not Ready';
    const sign = { sinceMs, atMs: sinceMs + forMs, cause, value: 1, isSteady: true } as const;
    if (open) return { finding: open, sign };
    // Someone is at work on it, or has been told of it already.
    if (facts?.cordoned || facts?.replacement || facts?.fence?.tainted) return undefined;
    if (context.isFiring('pods-ready-on-dead-node') || context.findingOfFleet('fleet-silence')) return {};

    const why = `the node's Ready condition is ${ready.status}`;
    const isLogged = !context.isBlindTo('node-status');
    const { atMs, wants } = prove(node, context, { fromMs: sinceMs, forMs, shownAtMs: node.factsAtMs, isLogged, why });
    if (atMs === undefined) return { sign: node.isDeparting ? undefined : { ...sign, value: 0 }, wants };
    const state =
      ready.status === 'Unknown' ? 'its kubelet is not heard from' : `its kubelet says ${ready.reason ?? 'so'}`;
    const summary = isStillborn
      ? `The node joined over ${formatDuration(forMs)} ago and was never seen Ready: ${state}.`
      : `The node has not been Ready for over ${formatDuration(forMs)}, and nothing is removing it: ${node.isDeparting ? 'it was shut down' : state}.`;
    const evidence = { status: ready.status, reason: ready.reason ?? null, hasBeenReady: !isStillborn };
    return { sign, finding: { sinceMs, atMs: Math.max(atMs, context.lastResolvedAtMs), summary, evidence } };
  },

  evaluateFleet: ({ signs }, context) => judgeAlike(signs, context, context.options.minNodes, (cause) => cause),
};
