import { getAction, listMarksInBudget } from '../../actions/index.js';
import { type Action, REQUEST_LIFETIME_MS } from '../../model/action.js';
import type { GroupKind } from '../../model/rule.js';
import { type Mode, modeAllows } from '../../model/settings/fields.js';
import { budgetsOf, modeOf } from '../../model/settings/settings.js';
import type { ActionName } from '../../model/task.js';
import { formatDuration, NEVER } from '../../model/time.js';
import type { Usage } from '../../policy/budget.js';
import { type Refusal, refusalOf, type Situation } from '../../policy/gates.js';
import { pauseOf } from '../../policy/pause.js';
import { type FeedState, missingSignals } from '../feed.js';
import { Tally } from '../node-counts.js';
import type { NodeEntry } from '../node-entry.js';
import { SNAPSHOT_LIFE } from '../periods.js';
import type { EngineState, Pass } from '../state.js';

/** Reading a node lists its pods, which is work for the API server, so only this many run at once. */
const MOST_READS = 50;

export function modeFor(state: EngineState, entry: NodeEntry | undefined, rule: string): Mode {
  return state.isLive ? modeOf(state.settingsFor(entry), state.cluster, rule) : 'enforce';
}

export function mayCarryOut(
  { state, entry }: { state: EngineState; entry: NodeEntry },
  rule: string,
  action: ActionName,
): boolean {
  return modeAllows(modeFor(state, entry, rule), getAction(action).leastMode);
}

/** Puts the cluster's state before the policy, for one round of decisions, and counts what that round claims. */
export class PolicyEvaluator implements Usage {
  readonly #state: EngineState;
  readonly #feed: FeedState;
  readonly #wallMs: number;
  readonly #tallies = new Map<Action, Tally>();
  #reads: number | undefined;

  constructor(state: EngineState, { feed, wallMs }: Pass) {
    this.#feed = feed;
    this.#state = state;
    this.#wallMs = wallMs;
  }

  refusal(entry: NodeEntry, rule: string, action: Action, want: Situation['want']): Refusal | undefined {
    const settings = this.#state.settingsFor(entry);
    const { cluster, counts, records, frozen } = this.#state;
    const { ledger, record, groups = { cluster, zone: undefined, pool: undefined, version: undefined } } = entry;
    const pause = pauseOf(records.cluster, settings);
    const facts = record.object?.facts;
    const isCovered = getAction(action).kind === 'repair' && this.#state.covered.get(rule)?.has(record.name);
    const usage: Usage = {
      sizeOf: (kind, value) => this.sizeOf(kind, value),
      claimedIn: (budgeted, kind, value) => this.claimedIn(budgeted, kind, value) - Number(this.#has(entry, budgeted)),
    };
    return refusalOf({
      action,
      rule,
      settings,
      mode: modeFor(this.#state, entry, rule),
      atMs: this.#wallMs,
      facts,
      groups,
      paused: pause && `paused by ${pause.by}${pause.reason ? ` (${pause.reason})` : ''}`,
      staleFeed: this.#staleFeed(rule),
      blind: this.#blindness(entry, rule),
      frozen:
        frozen.get(record.name) ??
        (isCovered ? 'many nodes have this fault, so its cause lies outside them' : undefined),
      badNodes: counts.bad.size,
      clusterSize: counts.size,
      cooledFromMs: ledger?.cooledFromMs[action],
      isDeparting: this.#state.viewOf(entry, this.#feed).isDeparting,
      want,
      record,
      ledger,
      history: this.#state.ledgers.cluster,
      budgets: budgetsOf(settings, cluster),
      usage,
    });
  }

  /** A rule that proves by reading can do without the log for as long as snapshots come. */
  #staleFeed(ruleId: string): string | undefined {
    const { records, periods, rules, hasAuditLog } = this.#state;
    const { watermarkMs = NEVER, leasesListedAtMs = NEVER } = records.cluster;
    if (this.#wallMs - watermarkMs <= periods.staleMs) return undefined;
    const rule = rules.find(({ id }) => id === ruleId);
    const isBySnapshot = rule?.withoutLog || (!hasAuditLog && !rule?.needs?.length);
    const [what, newestMs] = isBySnapshot ? ['snapshot', leasesListedAtMs] : ['audit record', watermarkMs];
    if (newestMs === NEVER) return `no ${what} has arrived`;
    const ageMs = this.#wallMs - newestMs;
    return isBySnapshot && ageMs <= SNAPSHOT_LIFE * periods.snapshotMs
      ? undefined
      : `the newest ${what} is ${formatDuration(ageMs)} old`;
  }

  #blindness(entry: NodeEntry, ruleId: string): string | undefined {
    const { isLive, records, rules } = this.#state;
    if (isLive && (records.cluster.nodeLists.length === 0 || !entry.record.object)) {
      return 'the Nodes have not been listed yet, so budgets and opt-outs are unknown';
    }
    const rule = rules.find(({ id }) => id === ruleId);
    const missing = rule ? missingSignals(records.cluster, rule) : [];
    return missing.length > 0 ? `the input does not show ${missing.join(' or ')}` : undefined;
  }

  sizeOf(kind: GroupKind, value: string): number {
    return this.#state.counts.sizes.of(kind, value);
  }

  claimedIn(action: Action, kind: GroupKind, value: string): number {
    let tally = this.#tallies.get(action);
    if (!tally) {
      tally = new Tally();
      for (const entry of this.#state.ledgers.active()) {
        if (entry.groups && this.#has(entry, action)) tally.add(entry.groups, 1);
      }
      this.#tallies.set(action, tally);
    }
    return tally.of(kind, value);
  }

  /** Call before the ledger shows the claim. */
  spend(entry: NodeEntry, action: Action): void {
    const marks: readonly string[] = listMarksInBudget(action);
    for (const [budgeted, tally] of this.#tallies) {
      const isShared = budgeted === action || marks.includes(budgeted);
      if (isShared && entry.groups && !this.#has(entry, budgeted)) tally.add(entry.groups, 1);
    }
  }

  /** An action that leaves no mark counts for as long as its request lives. */
  #has({ ledger }: NodeEntry, action: Action): boolean {
    const marks = listMarksInBudget(action);
    if (marks.length > 0) return marks.some((kind) => ledger?.claims[kind]);
    return Object.values(ledger?.attempts ?? {}).some(
      ({ task, sentAtMs }) => task.action === action && this.#wallMs < sentAtMs + REQUEST_LIFETIME_MS,
    );
  }

  admitRead(): boolean {
    if (!this.#state.isLive) return true;
    this.#reads ??= this.#state.ledgers
      .active()
      .flatMap(({ ledger }) => Object.values(ledger?.attempts ?? {}))
      .filter(({ task, state }) => getAction(task.action).kind === 'read' && state === 'sent').length;
    return this.#reads++ < MOST_READS;
  }
}
