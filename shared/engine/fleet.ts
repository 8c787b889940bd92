import type { FleetRule, FleetVerdict, FleetView, Freeze } from '../model/rule.js';
import { NEVER, SECOND_MS } from '../model/time.js';
import type { Context } from './context.js';
import { Incidents } from './incidents.js';
import { afterThrow, type Judgement, judgementOf } from './judge.js';
import type { EngineState, Pass } from './state.js';
import { CountedFleet } from './view/fleet.js';

/** With more quiet nodes than this, a replay judges them together once a second and not after each record. */
const MANY_QUIET = 200;

/** Runs the rules that judge a whole cluster, each when it is due. */
export class Fleet {
  readonly #state: EngineState;
  readonly #dueMs = new Map<string, number>();
  readonly #freezes = new Map<string, Freeze>();
  #quietJudgedAtMs = NEVER;
  nextDueMs = Number.POSITIVE_INFINITY;

  constructor(state: EngineState) {
    this.#state = state;
  }

  judge(pass: Pass, context: Context, isResync: boolean): void {
    const state = this.#state;
    const { counts, ledgers } = state;
    const { nowMs } = pass.feed;
    const mayWait = !state.isLive && counts.quiet.size > MANY_QUIET && nowMs < this.#quietJudgedAtMs + SECOND_MS;
    const quietChanged = counts.quietChanged && !mayWait;
    if (!isResync && !quietChanged && counts.signsChanged.size === 0 && nowMs < this.nextDueMs) return;
    if (quietChanged) [counts.quietChanged, this.#quietJudgedAtMs] = [false, nowMs];

    const hadFreezes = this.#freezes.size > 0;
    this.nextDueMs = Number.POSITIVE_INFINITY;
    for (const rule of state.fleetRules) {
      if (
        counts.signsChanged.delete(rule.id) ||
        isResync ||
        (quietChanged && rule.watchesQuiet) ||
        nowMs >= (this.#dueMs.get(rule.id) ?? NEVER)
      ) {
        context.begin(pass, undefined);
        const judgement = this.#run(
          rule,
          new CountedFleet(state, pass.feed, rule.id, this.#freezes.get(rule.id)),
          context.turnTo(rule.id, ledgers.cluster),
        );
        // A deadline by the wall clock is met at the latest when event time reaches it, and else at the next snapshot.
        this.#dueMs.set(rule.id, Math.min(context.wakeMs, context.wallWakeMs));
        const { freeze, slots, covers, logSkewMs } = judgement?.verdict ?? {};
        if (!judgement?.stands) this.#cover(rule.id, covers);
        if (logSkewMs !== undefined) state.logSkewMs = logSkewMs;
        if (freeze) this.#freezes.set(rule.id, freeze);
        else if (!judgement?.stands) this.#freezes.delete(rule.id);
        if (judgement && new Incidents(state, pass).follow(judgement, true)) this.#assignSlots(pass, rule.id, slots);
      }
      this.nextDueMs = Math.min(this.nextDueMs, this.#dueMs.get(rule.id) ?? Number.POSITIVE_INFINITY);
    }
    counts.signsChanged.clear();
    if (hadFreezes || this.#freezes.size > 0) this.#applyFreezes();
  }

  #run(rule: FleetRule, fleet: FleetView, context: Context): Judgement<FleetVerdict> | undefined {
    try {
      return judgementOf(rule, context, rule.evaluateFleet(fleet, context));
    } catch (error) {
      return afterThrow(this.#state, rule, null, error);
    }
  }

  #assignSlots(pass: Pass, rule: string, slots: FleetVerdict['slots'] = []): void {
    const { records, ledgers, workQueue } = this.#state;
    for (const { node, ...slot } of slots) {
      const entry = records.nodes.get(node);
      if (!entry) continue;
      ledgers.edit(entry, pass.feed.nowMs).slot = { rule, ...slot };
      workQueue.add(entry);
    }
  }

  #cover(rule: string, nodes: readonly string[] = []): void {
    const { covered, records, workQueue } = this.#state;
    if (nodes.length === 0 && !covered.get(rule)?.size) return;
    const [before = [], after] = [covered.get(rule), new Set(nodes)];
    covered.set(rule, after);
    for (const name of before) {
      const uncovered = after.has(name) ? undefined : records.nodes.get(name);
      if (uncovered) workQueue.add(uncovered);
    }
  }

  #applyFreezes(): void {
    const state = this.#state;
    const before = state.frozen;
    state.frozen = new Map([...this.#freezes.values()].flatMap(({ nodes, why }) => nodes.map((node) => [node, why])));
    for (const name of before.keys()) {
      const thawed = state.frozen.has(name) ? undefined : state.records.nodes.get(name);
      if (thawed) state.workQueue.add(thawed);
    }
  }
}
