import { buildPodCleanup, READ_NODE } from '../../actions/index.js';
import { REQUEST_LIFETIME_MS } from '../../model/action.js';
import { CLEANUP_RULE, type NodeLedger } from '../../model/ledger.js';
import { isMarked } from '../../model/node-facts.js';
import { HOUR_MS, MINUTE_MS, NEVER, secondsToMs } from '../../model/time.js';
import type { NodeView, PodView } from '../../model/view.js';
import { isSpent } from '../../remediation/index.js';
import { SNAPSHOT_LIFE } from '../periods.js';
import type { Attempts } from './attempts.js';
import { releaseAskedSince } from './marks.js';
import { modeFor, type PolicyEvaluator } from './policy-evaluator.js';
import { requestRead } from './wants.js';

const ATTEMPT_KEPT_MS = 30 * MINUTE_MS;
const RESOLVED_KEPT_MS = 6 * HOUR_MS;

export function isStandingProbe(pod: PodView): boolean {
  return pod.isProbe && pod.goneAtMs === undefined;
}

/** Deletes test pods that have passed or ended, or that nothing waits for. It needs no ledger to find them. */
export function cleanUpProbes(attempts: Attempts, view: NodeView): void {
  const { state, entry, pass } = attempts;
  const standing = view.notablePods.filter(isStandingProbe);
  if (standing.length === 0) return;
  const mayWrite = state.rules.some(({ id }) => modeFor(state, entry, id) !== 'observe');
  const suspects = (rule: string): boolean =>
    state.frozen.has(view.name) ||
    Boolean(state.counts.signs.get(rule)?.has(view.name) || entry.ledger?.incidents[rule]);
  const suspecting = view.lease.state === 'stale' ? [] : state.rules.map(({ id }) => id).filter(suspects);
  const probes = standing
    .filter(
      (pod) =>
        releaseAskedSince(attempts, pod.boundAtMs ?? NEVER)?.all ||
        (mayWrite && isSpent(pod, suspecting, (atMs) => attempts.hasCome(atMs))),
    )
    .map(({ key }) => key);
  if (probes.length === 0) return;
  const task = buildPodCleanup(probes);
  const ask = { rule: CLEANUP_RULE, task, key: probes.join(), why: 'these probes are done with', sinceMs: pass.wallMs };
  if (attempts.isDue(ask)) attempts.send(ask);
}

/** A read lists every pod, so a node that has gathered more, by rejecting or ignoring them, is read less often. */
const PODS_PER_READ = 500;

/** Reads a troubled node again now and then, so that one lost audit record cannot keep a mark or a finding alive. */
export function revisit(attempts: Attempts, gates: PolicyEvaluator): void {
  const { state, entry, pass } = attempts;
  const { ledger, record } = entry;
  if (!ledger) return;
  const ask = { rule: CLEANUP_RULE, task: READ_NODE, why: 'to see how it stands', sinceMs: pass.wallMs } as const;
  const claims = Object.values(ledger.claims);
  const unseen = claims.find(({ seen }) => !seen);
  const incident = Object.values(ledger.incidents).find(({ severity }) => severity === 'critical');
  const isLogLate =
    pass.wallMs - (state.records.cluster.watermarkMs ?? NEVER) > SNAPSHOT_LIFE * state.periods.snapshotMs;
  let dueMs: number;
  const lookedAtMs = Math.max(record.podsListedAtMs ?? NEVER, attempts.last(ask)?.sentAtMs ?? NEVER);
  if (unseen) dueMs = Math.max(lookedAtMs, unseen.atMs) + REQUEST_LIFETIME_MS + 1;
  else if (incident) {
    const periodMs = state.periods[claims.length > 0 || isLogLate ? 'snapshotMs' : 'nodeListMs'];
    dueMs = Math.max(lookedAtMs, incident.atMs) + periodMs * Math.max(1, entry.pods.length / PODS_PER_READ);
  } else return;
  if (attempts.hasCome(dueMs)) requestRead(attempts, gates, { ...ask, key: pass.wallMs });
}

function isBlank({ openedAtMs: _, slot, faults, ...books }: NodeLedger): boolean {
  return !slot && !faults && Object.values(books).every((book) => Object.keys(book).length === 0);
}

/** Drops what no longer matters, and then the ledger itself. */
export function tidyLedger(attempts: Attempts): void {
  const { entry, state, pass, asked, held } = attempts;
  const { ledger } = entry;
  if (!ledger) return;
  const drop = <T>(book: Partial<Record<string, T>>, isOver: (value: T, key: string) => boolean): void => {
    for (const [key, value] of Object.entries(book)) {
      if (value === undefined || !isOver(value, key)) continue;
      attempts.edit();
      delete book[key];
    }
  };
  const isOlder = (atMs: number, keptMs: number): boolean => pass.wallMs - atMs > keptMs;
  drop(ledger.phases ?? {}, (phase, rule) => phase === 'Released' || !state.nodeRules.some(({ id }) => id === rule));
  if (ledger.phases && Object.keys(ledger.phases).length === 0) delete ledger.phases;
  drop(ledger.holds, (_hold, key) => !held.has(key));
  drop(ledger.attempts, ({ rule, state: outcome, sentAtMs }, key) => {
    const isInUse = outcome === 'sent' || asked.has(key) || ledger.incidents[rule] !== undefined;
    return !isInUse && isOlder(sentAtMs, ATTEMPT_KEPT_MS);
  });
  // A mark that outlives its finding must not pass for one whose finding was lost.
  if (!isMarked(entry.record.object?.facts)) drop(ledger.resolvedAtMs, (atMs) => isOlder(atMs, RESOLVED_KEPT_MS));
  drop(ledger.cooledFromMs, (atMs) => isOlder(atMs, secondsToMs(state.settings.guards.coolDownSeconds)));
  const { claims, holds, slot } = ledger;
  const isWaiting = Object.values(ledger.attempts).some((attempt) => attempt.state === 'sent');
  if (isBlank(ledger)) state.ledgers.close(entry);
  else if (!entry.busy && !isWaiting && !slot && Object.keys({ ...claims, ...holds }).length === 0) {
    entry.restsUntilMs = pass.wallMs + ATTEMPT_KEPT_MS;
  }
}
