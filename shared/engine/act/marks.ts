import { ALL_ACTIONS, buildUndo, getAction, markPlacedBy } from '../../actions/index.js';
import { REQUEST_LIFETIME_MS } from '../../model/action.js';
import { CLEANUP_RULE, type Claim } from '../../model/ledger.js';
import { listTaintKeys, MARK_KINDS, type Mark, type MarkKind } from '../../model/marks.js';
import type { Task } from '../../model/task.js';
import { NEVER } from '../../model/time.js';
import { refusal } from '../../policy/gates.js';
import type { StrandedMark } from '../../rules/health.js';
import { attemptKey } from '../context.js';
import type { Judgement } from '../judge.js';
import { SNAPSHOT_LIFE } from '../periods.js';
import type { EngineState } from '../state.js';
import { type Ask, type Attempts, keyOf } from './attempts.js';
import { mayCarryOut } from './policy-evaluator.js';

/** Brings the claims on budgets in line with what is on the node. A mark that has no claim is taken up. */
export function reconcileClaims(attempts: Attempts): void {
  const { entry, state, pass } = attempts;
  // A replay plans marks of its own, whatever a live nodeproof did at the time.
  if (!state.isLive) return;
  const { object } = entry.record;
  for (const kind of MARK_KINDS) {
    const mark = object?.facts[kind];
    const claim = entry.ledger?.claims[kind];
    if (mark?.tainted) {
      const rule = mark.rule ?? CLEANUP_RULE;
      if (claim?.seen) continue;
      const found = claim ?? { rule, atMs: mark.atMs ?? pass.wallMs, adopted: true };
      attempts.edit().claims[kind] = { ...found, seen: true };
    } else if (claim) {
      // Until its request has expired the mark may yet be written, and only a later read shows that it was not.
      const expiredAtMs = claim.atMs + REQUEST_LIFETIME_MS;
      const isGone = claim.seen ? attempts.hasCome(expiredAtMs) : (object?.atMs ?? NEVER) > expiredAtMs;
      if (mark || isGone) delete attempts.edit().claims[kind];
    }
  }
}

/** The person who asked for what we had put on the node by `sinceMs` to come off, if anyone did. */
export function releaseAskedSince(attempts: Attempts, sinceMs: number): { by: string; all: boolean } | undefined {
  const { release: all, pause } = attempts.state.records.cluster;
  // While the pause that came with it lasts, a newer mark can only be from a request that was already on its way.
  if (all && all.atMs + (pause?.paused ? REQUEST_LIFETIME_MS : 0) >= sinceMs) return { by: all.by, all: true };
  const one = attempts.entry.record.release;
  return one && one.atMs >= sinceMs ? { by: one.by, all: false } : undefined;
}

interface Undo {
  readonly keepNote?: boolean;
  readonly placed?: Task | undefined;
  readonly why: string;
  readonly isAsked?: boolean;
}

function undoOf(
  attempts: Attempts,
  kind: MarkKind,
  rule: string,
  mark: Mark | undefined,
  isWanted: boolean,
): Undo | undefined {
  const { ledger } = attempts.entry;
  const asked = mark && releaseAskedSince(attempts, mark.atMs ?? NEVER);
  if (asked?.all) return { why: `${asked.by} asked for every mark to come off`, isAsked: true };
  const isCauseOn = isWanted || ledger?.incidents[rule] !== undefined;
  if (asked && mark.tainted) return { why: `${asked.by} asked for it`, isAsked: true, keepNote: isCauseOn };
  if (mark && !mark.tainted && isCauseOn) {
    return mark.conditioned
      ? { why: 'someone took our taint off, so our condition goes too', keepNote: true }
      : undefined;
  }
  if (isWanted) return undefined;
  if (!attempts.state.nodeRules.some(({ id }) => id === rule)) return { why: `no rule that is on owns this ${kind}` };
  const placed = ledger?.attempts[attemptKey(rule, kind)]?.task;
  return { why: `the cause of the ${kind} is over`, isAsked: asked !== undefined, placed };
}

/** A nodeproof that enforces nothing undoes nothing. One that does leaves alone what another placed for a rule that it only observes. */
function mayUndo(
  attempts: Pick<Attempts, 'state' | 'entry'>,
  kind: MarkKind,
  rule: string,
  claim: Claim | undefined,
): boolean {
  const { state } = attempts;
  const isForeign = claim?.adopted && state.nodeRules.some(({ id }) => id === rule);
  return (isForeign ? [rule] : state.rules.map(({ id }) => id)).some((id) => mayCarryOut(attempts, id, kind));
}

/** Takes off each mark that no rule wants any more. */
export function releaseMarks(attempts: Attempts, judgements: readonly Judgement[]): void {
  const { entry, state, pass } = attempts;
  for (const kind of MARK_KINDS) {
    const mark = entry.record.object?.facts[kind];
    const claim = entry.ledger?.claims[kind];
    if (state.isLive ? !mark : !claim) continue;
    const rule = claim?.rule ?? mark?.rule ?? CLEANUP_RULE;
    // Another rule keeps the mark on only if it could have placed it.
    const isWanted = judgements.some(({ rule: { id }, verdict, stands }) => {
      if (stands) return id === rule;
      if (verdict?.keeps === kind && mayCarryOut(attempts, id, kind)) return true;
      return verdict?.wants?.some(
        ({ action, hold }) =>
          markPlacedBy(action) === kind && (id === rule || (!hold && mayCarryOut(attempts, id, action))),
      );
    });
    const undo = undoOf(attempts, kind, rule, mark, isWanted);
    if (!undo) continue;
    const { why, isAsked, keepNote, placed } = undo;
    const markedAtMs = mark ? (mark.atMs ?? 0) : (claim?.atMs ?? 0);
    const task = buildUndo(kind, keepNote, placed);
    const ask: Ask = {
      rule,
      why,
      task,
      key: keepNote && state.isLive ? `${markedAtMs} but its note` : markedAtMs,
      sinceMs: mark?.sinceMs ?? pass.wallMs,
      incident: claim?.incident,
    };
    if (!attempts.isDue(ask)) continue;
    if (!isAsked && !mayUndo(attempts, kind, rule, claim)) {
      attempts.hold(
        ask,
        task.action,
        refusal('mode', 'the mode is not enforce. Run nodeproof release to take the mark off'),
      );
      continue;
    }
    attempts.send(ask);
    if (claim && getAction(kind).coolsDown) attempts.edit().cooledFromMs[kind] = pass.wallMs;
    if (!state.isLive) delete attempts.edit().claims[kind];
  }
}

/** Asks, once in each snapshot interval, for what the marks on the node call for. */
export function keepUpMarks(attempts: Attempts): void {
  const { entry, state, pass } = attempts;
  const facts = entry.record.object?.facts;
  for (const { name: action, upkeep } of ALL_ACTIONS) {
    const kind = facts && upkeep?.(facts);
    if (!kind) continue;
    const [mark, claim] = [facts[kind], entry.ledger?.claims[kind]];
    const rule = claim?.rule ?? mark?.rule ?? CLEANUP_RULE;
    const cause = { rule, incident: claim?.incident, sinceMs: mark?.sinceMs ?? pass.wallMs, why: `the ${kind} stands` };
    const ask = { ...cause, task: { action } as Task, key: mark?.atMs ?? 0, retryMs: state.periods.snapshotMs };
    if (mayUndo(attempts, kind, rule, claim) && attempts.isDue(ask)) attempts.send(ask);
  }
}

/**
 * The taints that the mode keeps this nodeproof from lifting. One that it did not place may be another instance's, and
 * counts once that instance has had time to lift it.
 */
export function listStrandedMarks(state: EngineState, wallMs: number): StrandedMark[] {
  return state.ledgers.active().flatMap((entry) =>
    MARK_KINDS.flatMap((kind) => {
      const claim = entry.ledger?.claims[kind];
      const mark = entry.record.object?.facts[kind];
      if (!claim || !mark?.tainted || mayUndo({ state, entry }, kind, claim.rule, claim)) return [];
      const heldAtMs = entry.ledger?.holds[keyOf({ rule: claim.rule, task: buildUndo(kind) })]?.atMs ?? wallMs;
      if (claim.adopted && wallMs - heldAtMs <= SNAPSHOT_LIFE * state.periods.snapshotMs) return [];
      const taint = listTaintKeys(state.settings.prefix, kind)[Number(mark.outdated ?? false)] as string;
      return { node: entry.record.name, taint, sinceMs: claim.atMs };
    }),
  );
}
