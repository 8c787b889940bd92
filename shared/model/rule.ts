import type { z } from 'zod';
import type { Action, Gate } from './action.js';
import type { Ending, Evidence, Severity, Step } from './event.js';
import type { Attempt, Hold, Incident } from './ledger.js';
import type { MarkKind, TestName } from './marks.js';
import type { Signal, Stream } from './observation.js';
import type { Phase } from './phase.js';
import type { Options, Settings } from './settings/settings.js';
import type { Task } from './task.js';
import type { NodeView, PodView, Replicas } from './view.js';

export interface Finding {
  /** When the trouble began. */
  readonly sinceMs: number;
  /** When the rule's condition was met. Work it out from the evidence, so that every run gives the same time. */
  readonly atMs: number;
  /** One sentence on what was seen. */
  readonly summary: string;
  readonly evidence: Evidence;
  /** Where it differs from the rule's. */
  readonly severity?: Severity | undefined;
}

/** An action that a rule asks for. A rule keeps asking; the engine carries it out once per key. */
export type Want = Exclude<Task, { action: 'release' | 'sweep' }> & {
  readonly why: string;
  /** A new key asks for the action again. The default is the finding's `sinceMs`. */
  readonly key?: string | number;
  /** How long to wait before another try, if it fails or is refused. The default doubles from 10 s to 10 min. */
  readonly retryMs?: number;
  /** The rule has given up on it. It is reported as held by the `deadline` gate. */
  readonly overdue?: boolean;
  /** The rule lacks something that it needs first. It is reported as held by that gate. */
  readonly hold?: { readonly gate: Gate; readonly reason: string } | undefined;
};

export interface Verdict {
  /** The finding is open for as long as the rule returns one. */
  readonly finding?: Finding | undefined;
  /** When and how an open finding ended. By default it ends now, and the node's lease and Ready give the ending. */
  readonly resolved?:
    | { readonly atMs: number; readonly summary: string; readonly ending?: Ending | undefined }
    | undefined;
  readonly wants?: readonly Want[] | undefined;
  /** Another rule's mark stays on, even after that rule's finding has ended. */
  readonly keeps?: MarkKind | undefined;
  /** The node has seemed silent since then. Many such nodes at once stop all repairs. */
  readonly quietSinceMs?: number | undefined;
  /** Peers that looked healthy and are as silent as this node. That stops repairs too, however few they are. */
  readonly quietPeers?: readonly string[] | undefined;
  /** For a rule that judges the fleet too: the node shows its fault, with or without a finding. */
  readonly sign?: Sign | undefined;
  /** Set by the life cycle, and stored. */
  readonly phase?: Phase | undefined;
}

export interface Sign {
  readonly sinceMs: number;
  /** When it was established. */
  readonly atMs: number;
  /** What nodes with the same fault have in common. */
  readonly cause: string;
  readonly value?: number | undefined;
  /** The cause in this node's own words. */
  readonly detail?: string | undefined;
  /** It can wait for the node's next report, and needs no new look at each snapshot. */
  readonly isSteady?: true;
}

export interface Peer {
  readonly node: NodeView;
  /** How much it shares with the node under judgement: 2 for the pool, and 1 for the zone. */
  readonly likeness: number;
}

export interface Sibling {
  readonly node: string;
  readonly pod: PodView;
}

/** Event time, and how far silence can be trusted. */
export interface RuleClock {
  readonly nowMs: number;
  /** Since when the audit feed has run without a gap. Infinite when there is no feed. */
  readonly feedAliveSinceMs: number;
  /** Whether that time has come. If not, the rule runs again when it does. */
  reached(atMs: number): boolean;
  /**
   * The time at which a live feed had shown nothing for `durationMs` after `fromMs`. A gap in the feed restarts
   * the count, unless the open finding already rests on that silence. Until then it returns `undefined`, and the
   * rule runs again when the time is up.
   */
  silentFor(fromMs: number, durationMs: number): number | undefined;
  /** As `reached`, but by the API server's present time, which does not wait for a late log. */
  hasCome(atMs: number): boolean;
  /** When `forMs` will have passed since `fromMs`, leaving out the time for which the API server was down. */
  findDeadlineMs(fromMs: number, forMs: number, mostStretchMs?: number): number;
  /** How far the clocks of the log's API servers are known to be off. */
  readonly logSkewMs: number;
}

interface SharedContext<Own> extends RuleClock {
  readonly settings: Settings;
  /** A built-in rule's section of the settings. For a rule of your own, its `options` there. */
  readonly options: Own;
  /** This rule's open finding, if any, and when its last one ended. */
  readonly open: Incident | undefined;
  readonly lastResolvedAtMs: number;
  /** How far that stream has been read. Of a later time it says nothing. */
  watchedUntilMs(stream: Stream): number;
  /** Whether the input lacks a signal. */
  isBlindTo(signal: Signal): boolean;
}

export interface RuleContext<Own = Options> extends SharedContext<Own> {
  /** The median gap between periodic status reports in the cluster. */
  readonly fleetReportPeriodMs: number | undefined;
  /** This rule's last attempt at an action on the node. */
  attempt(action: Want['action'], where?: 'peer'): Attempt | undefined;
  /** The want that has the node and its pods read, once for each key. Missing where no read can be made. */
  requestRead(why: string, key?: string): Want | undefined;
  /** The wants that have a healthy peer take a test, at `sinceMs` or later. Missing where no test can be sent. */
  requestPeerTest(test: TestName, sinceMs: number): Want[] | undefined;
  /** The most alike of the other nodes that look healthy and are fit. */
  findPeer(isFit: (node: NodeView) => boolean): Peer | undefined;
  /** The known pods of the same owner, on any node, in no order. The rule does not run again when they change. */
  listSiblings(pod: PodView): readonly Sibling[];
  /** The pods that are like this one, by node. It counts the healthy ones that the stream only sums up. */
  listReplicas(pod: PodView): Replicas;
  /** Whether a mark of ours is on the node, or on its way there. */
  isMarked(kind: MarkKind): boolean;
  /** Whether this rule placed that mark, or has earned it too under its open finding. Another's is no proof. */
  holdsMark(kind: MarkKind): boolean;
  /** Whether another rule has an open finding on the node. */
  isFiring(rule: string): boolean;
  /** A rule's open finding about the whole cluster. */
  findingOfFleet(rule: string): Incident | undefined;
  /** What has come of another rule on the node. */
  readRule(rule: string): RuleRecord;
}

export interface RuleRecord {
  readonly incident: Incident | undefined;
  readonly lastResolvedAtMs: number;
  readonly phase: Phase | undefined;
  /** Its finding about the fleet speaks for this node. */
  readonly isCovered: boolean;
  attempt(action: Want['action']): Attempt | undefined;
  findHold(action: Want['action']): Hold | undefined;
}

export interface RuleBase {
  /** Lower case with hyphens. It names the rule in settings, output and alerts. */
  readonly id: string;
  readonly severity: Severity;
  /** One sentence on why the finding matters, for the person who is woken by it. */
  readonly why: string;
  /** The rule is reported as blind when the input lacks one of these. */
  readonly needs?: readonly Signal[];
  /**
   * What stands in for the audit log, since the rule proves what it finds by reading: a list of `nodes`, or of Pending
   * `pods`; all pods, from the `stream` or one list; or each change of a Node, from the `node-stream`.
   */
  readonly withoutLog?: 'nodes' | 'pods' | 'stream' | 'node-stream';
  /** It also judges a node that is being removed. */
  readonly judgesDepartures?: boolean;
  /** How a person mends it. `NODE` in a command stands for the node's name. */
  readonly fix?: readonly Step[];
}

/** Judges one node. It must be pure: no I/O, and no clock but the context's. */
export interface Rule<Own = Options> extends RuleBase {
  evaluate(node: NodeView, context: RuleContext<Own>): Verdict | undefined;
}

export const GROUP_KINDS = ['cluster', 'zone', 'pool', 'version'] as const;
export type GroupKind = (typeof GROUP_KINDS)[number];

/** What a node shares with others. Its `cluster` is the same for all. */
export type Groups = Readonly<Record<GroupKind, string | undefined>>;

export interface QuietNode {
  readonly name: string;
  readonly sinceMs: number;
  readonly groups: Groups;
  readonly peers?: readonly string[] | undefined;
}

export interface SignedNode extends Sign {
  readonly name: string;
  readonly groups: Groups;
}

/** Nodes on which no new finding opens and no new action is taken, and why. */
export interface Freeze {
  readonly nodes: readonly string[];
  readonly why: string;
  /** When its cause ended, if it is only running out. */
  readonly endedAtMs?: number;
}

export interface FleetView {
  readonly size: number;
  readonly quiet: readonly QuietNode[];
  /** The nodes for which this same rule gives a `sign`, earliest first. */
  readonly signs: readonly SignedNode[];
  readonly reportPeriodMs: number | undefined;
  /** That of this rule's last verdict. A restart forgets it. */
  readonly freeze: Freeze | undefined;
  sizeOf(kind: GroupKind, value: string): number;
  nodes(): readonly NodeView[];
}

export interface FleetVerdict extends Pick<Verdict, 'finding' | 'resolved'> {
  readonly freeze?: Freeze | undefined;
  /** Nodes that this finding speaks for: the same rule opens none on them, and repairs none of them. */
  readonly covers?: readonly string[] | undefined;
  readonly logSkewMs?: number | undefined;
  /** One action for each of these nodes, at a time of its own. Read only when the finding opens. */
  readonly slots?: readonly { node: string; task: Task; atMs: number; periodMs: number; why: string }[] | undefined;
}

export interface FleetContext<Own = Options> extends SharedContext<Own> {
  /** When a live feed last came back after a gap, by the wall clock. What it held back may still be on its way. */
  readonly feedResumedAtMs: number;
}

/** Judges a whole cluster, at each snapshot interval and whenever its signs change. */
export interface FleetRule<Own = Options> extends RuleBase {
  /** Also run whenever the set of quiet nodes changes. */
  readonly watchesQuiet?: boolean;
  evaluateFleet(fleet: FleetView, context: FleetContext<Own>): FleetVerdict | undefined;
}

export type AnyRule = Rule | FleetRule;

/** What a rule that ships with nodeproof says of itself, besides its verdicts. */
export interface BuiltIn<Id extends string = string, Shape extends z.ZodRawShape = z.ZodRawShape> {
  readonly id: Id;
  /** Those besides `enabled` and `mode`. */
  readonly settings: Shape;
  /** The actions that it may ask for, and so the rights that it needs. */
  actions(settings: z.output<z.ZodObject<Shape>>, all: Settings): readonly Action[];
  /** For `explain`, while the rule is quiet: the facts that it goes by. It judges nothing. */
  explain(
    subject: { readonly node: NodeView; readonly nowMs: number; readonly clusterSize: number },
    settings: z.output<z.ZodObject<Shape>>,
  ): string;
}

/** Gives a rule of your own its types. Export the result from a module named in `ruleModules`. */
export function defineRule(rule: Rule): Rule {
  return rule;
}
