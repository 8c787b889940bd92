import type { Attempt, Fault, Incident, IncidentBook, NodeLedger } from '../model/ledger.js';
import type { MarkKind, TestName } from '../model/marks.js';
import type { Signal, Stream } from '../model/observation.js';
import type { FleetContext, Peer, RuleRecord, Sibling, Want } from '../model/rule.js';
import { type Options, type Settings, settingsOfRule } from '../model/settings/settings.js';
import { NEVER } from '../model/time.js';
import type { NodeView, PodView, Replicas } from '../model/view.js';
import { type RemediationContext, requestPeerTest } from '../remediation/index.js';
import { readAgain } from '../rules/evidence/proof.js';
import { modeFor } from './act/policy-evaluator.js';
import { type FeedState, isBlindTo } from './feed.js';
import type { NodeEntry } from './node-entry.js';
import { findDeadlineMs, readApiUpSinceMs } from './outages.js';
import { Peers } from './peers.js';
import type { EngineState, Pass } from './state.js';

const NO_FAULTS: readonly Fault[] = [];

/** What a rule may ask. One of these serves every call in turn, and notes when a rule wants to run again. */
export class Context implements RemediationContext, FleetContext {
  settings: Settings;
  nowMs = NEVER;
  feedAliveSinceMs = Number.POSITIVE_INFINITY;
  fleetReportPeriodMs: number | undefined;
  open: Incident | undefined;
  lastResolvedAtMs = NEVER;
  /** The earliest time that a rule asked about and that has not come. */
  wakeMs = Number.POSITIVE_INFINITY;
  /** The same by the wall clock. */
  wallWakeMs = Number.POSITIVE_INFINITY;
  #wallMs = NEVER;
  readonly #state: EngineState;
  #entry: NodeEntry | undefined;
  #feed: FeedState | undefined;
  #peers: Peers | undefined;
  #rule = '';

  constructor(state: EngineState) {
    this.#state = state;
    this.settings = state.settings;
  }

  /** Forgets what it has found out about peers. */
  beginRound(): void {
    this.#peers = undefined;
  }

  /** Turns to a node, or with none to the whole fleet. */
  begin({ feed, wallMs }: Pick<Pass, 'feed' | 'wallMs'>, entry: NodeEntry | undefined): void {
    this.nowMs = feed.nowMs;
    this.feedAliveSinceMs = feed.feedAliveSinceMs;
    this.fleetReportPeriodMs = this.#state.fleetReportPeriodMs;
    this.wakeMs = Number.POSITIVE_INFINITY;
    this.wallWakeMs = Number.POSITIVE_INFINITY;
    this.#wallMs = wallMs;
    this.#feed = feed;
    this.#entry = entry;
    this.settings = this.#state.settingsFor(entry);
  }

  turnTo(rule: string, book: IncidentBook | undefined): this {
    this.#rule = rule;
    this.open = book?.incidents[rule];
    this.lastResolvedAtMs = book?.resolvedAtMs[rule] ?? NEVER;
    return this;
  }

  get options(): Options {
    return settingsOfRule(this.settings, this.#rule);
  }

  get apiUpSinceMs(): number {
    return readApiUpSinceMs(this.#state.records.cluster, this.#state.periods);
  }

  get feedResumedAtMs(): number {
    return this.#state.feedResumedAtMs;
  }

  get logSkewMs(): number {
    return this.#state.logSkewMs;
  }

  get isLive(): boolean {
    return this.#state.isLive;
  }

  get mayTest(): boolean {
    return this.isLive && modeFor(this.#state, this.#entry, this.#rule) !== 'observe';
  }

  get mayRepair(): boolean {
    return modeFor(this.#state, this.#entry, this.#rule) === 'enforce';
  }

  get faults(): readonly Fault[] {
    return this.#entry?.ledger?.faults ?? NO_FAULTS;
  }

  get isInLifeCycle(): boolean {
    return this.#entry?.ledger?.phases !== undefined;
  }

  get #roundPeers(): Peers {
    this.#peers ??= new Peers(this.#state, this.#feed as FeedState);
    return this.#peers;
  }

  // These are arrows so that a rule may take them out of the context.

  readonly reached = (atMs: number): boolean => {
    if (atMs <= this.nowMs) return true;
    if (atMs < this.wakeMs) this.wakeMs = atMs;
    return false;
  };

  readonly hasCome = (atMs: number): boolean => {
    if (atMs > this.#wallMs && atMs < this.wallWakeMs) this.wallWakeMs = atMs;
    return atMs <= this.#wallMs;
  };

  readonly findDeadlineMs = (fromMs: number, forMs: number, mostStretchMs?: number): number =>
    findDeadlineMs(this.#state.records.cluster, this.#state.periods, fromMs, forMs, mostStretchMs);

  readonly requestRead = (why: string, key?: string): Want | undefined =>
    this.isLive ? readAgain(this.#entry?.record ?? {}, why, key) : undefined;

  readonly requestPeerTest = (test: TestName, sinceMs: number): Want[] | undefined =>
    requestPeerTest(this, test, sinceMs);

  readonly listTestedPeers = (isWanted: (node: NodeView) => boolean): Peer[] =>
    this.#entry ? this.#roundPeers.listTested(this.#entry, isWanted) : [];

  readonly findPeer = (isFit: (node: NodeView) => boolean): Peer | undefined =>
    this.#entry && this.#roundPeers.find(this.#entry, isFit);

  readonly findTestablePeer = (isFit: (node: NodeView) => boolean): Peer | undefined =>
    this.#entry &&
    this.#roundPeers.find(
      this.#entry,
      (node, other) => modeFor(this.#state, other, this.#rule) !== 'observe' && isFit(node),
    );

  readonly listSiblings = (pod: PodView): readonly Sibling[] => this.#state.records.replicas.listSiblings(pod);

  readonly listReplicas = (pod: PodView): Replicas => this.#state.records.replicas.listReplicas(pod, this.#wallMs);

  readonly silentFor = (fromMs: number, durationMs: number): number | undefined => {
    if (this.open && fromMs + durationMs <= this.open.atMs) return fromMs + durationMs;
    const atMs = Math.max(fromMs, this.feedAliveSinceMs) + durationMs;
    return this.reached(atMs) ? atMs : undefined;
  };

  readonly watchedUntilMs = (stream: Stream): number => this.#state.records.cluster.watchedAtMs?.[stream] ?? NEVER;

  readonly isBlindTo = (signal: Signal): boolean => isBlindTo(this.#state.records.cluster, signal);

  readonly attempt = (action: Want['action'], where?: 'peer'): Attempt | undefined =>
    this.#entry?.ledger?.attempts[attemptKey(this.#rule, action, where)];

  readonly isMarked = (kind: MarkKind): boolean => {
    const ledger = this.#entry?.ledger;
    if (!ledger?.claims[kind]) return false;
    const isOnNode = this.#entry?.record.object?.facts[kind]?.tainted === true;
    return !this.#state.isLive || isOnNode || isOnItsWay(ledger, kind);
  };

  readonly holdsMark = (kind: MarkKind): boolean => {
    const ledger = this.#entry?.ledger;
    if (!ledger || !this.isMarked(kind)) return false;
    const openSinceMs = ledger.incidents[this.#rule]?.sinceMs ?? Infinity;
    return ledger.claims[kind]?.rule === this.#rule || (this.attempt(kind)?.sentAtMs ?? NEVER) >= openSinceMs;
  };

  readonly findingOfFleet = (rule: string): Incident | undefined => this.#state.ledgers.cluster.incidents[rule];

  readonly isFiring = (rule: string): boolean => this.#entry?.ledger?.incidents[rule] !== undefined;

  readonly readRule = (rule: string): RuleRecord => {
    const ledger = this.#entry?.ledger;
    return {
      incident: ledger?.incidents[rule],
      lastResolvedAtMs: ledger?.resolvedAtMs[rule] ?? NEVER,
      phase: ledger?.phases?.[rule],
      isCovered: this.#state.covered.get(rule)?.has(this.#entry?.record.name ?? '') ?? false,
      attempt: (action) => ledger?.attempts[attemptKey(rule, action)],
      findHold: (action) => ledger?.holds[attemptKey(rule, action)],
    };
  };
}

export function attemptKey(rule: string, action: string, where?: string): string {
  return where ? `${rule}:${action}-${where}` : `${rule}:${action}`;
}

function isOnItsWay({ claims, attempts }: NodeLedger, kind: MarkKind): boolean {
  return attempts[attemptKey(claims[kind]?.rule ?? '', kind)]?.state === 'sent';
}
