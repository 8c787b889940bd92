import type { Incident } from '../model/ledger.js';
import type { Finding, RuleBase, RuleContext, Verdict, Want } from '../model/rule.js';
import type { Options } from '../model/settings/settings.js';
import type { NodeView, PodView } from '../model/view.js';
import type { NodeTest } from '../node-tests/definition.js';

export interface Suspicion {
  /** When the trouble began. A new time calls for a new test. */
  readonly sinceMs: number;
  readonly why: string;
  /** A `weak` sign shows on healthy nodes too, and a `routine` one is no sign at all. Each calls for one test. */
  readonly strength?: 'weak' | 'routine';
}

export type Comparison =
  /** A replay names no peer where it assumes one. */
  | {
      readonly state: 'passed';
      readonly peer: string | undefined;
      readonly pod?: PodView | undefined;
      readonly atMs: number;
    }
  /** With `areHeard`, their kubelets have all recorded an Event about the pod. */
  | { readonly state: 'shared'; readonly peers: string[]; readonly areHeard: boolean }
  /** With `isGraceOver`, a peer passed long enough ago, and it waits only because other nodes are failing too. */
  | { readonly state: 'waiting' | 'alone'; readonly isGraceOver?: boolean };

/** What the rule's test has shown so far. */
export interface TestResult {
  /** A test would prove nothing on this node just now. */
  readonly isUnfit?: true;
  /** The pod that is asked for, if none stands and one can be sent. */
  readonly request?: Want | undefined;
  /** The one that failed, or else the one that stands. */
  readonly pod?: PodView | undefined;
  /** When the one that stands was sent. */
  readonly sentAtMs?: number | undefined;
  /** When that one had taken longer than is usual, and when a pod had missed its deadline. */
  readonly lateAtMs?: number | undefined;
  readonly failedAtMs?: number | undefined;
  readonly comparison?: Comparison | undefined;
}

export interface Detection {
  readonly suspicion?: Suspicion | undefined;
  /** Reads, for a rule that has nothing to conclude yet. */
  readonly wants?: readonly Want[] | undefined;
  /** From when a peer takes a test that is late here. By default, once it has failed: or tests would spread from peer to peer. */
  readonly comparesAtMs?: number | undefined;
  /** The finding, given what the test has shown. It asks for reads alone. */
  readonly conclude?: (result: TestResult) => Verdict | undefined;
}

export interface Case {
  /** The open finding or, after the loss of our state, the one that our taint's annotation tells of. */
  readonly open: Finding | undefined;
  /** Whether a test can be sent at all. */
  readonly isTestable: boolean;
}

export interface Recovery {
  readonly atMs: number;
  readonly summary: string;
}

export interface Repair {
  readonly setNotReady?: boolean;
  readonly evict?:
    | { readonly afterSeconds: number; readonly retrySeconds: number; readonly deadlineSeconds: number }
    | undefined;
}

/** A rule whose suspicion a node test settles. It says what it sees, and shared/remediation does the rest. */
export interface TestedRule<Own = Options> extends RuleBase {
  readonly test: NodeTest;
  detect(node: NodeView, context: RuleContext<Own>, known: Case): Detection | undefined;
  /** Whether the finding is about something that the test does not try, so that a pass leaves it open. */
  isUntested?(open: Finding): boolean;
  /** What ends a finding besides a passed test. */
  findEnding?(node: NodeView, context: RuleContext<Own>, open: Finding, isTestable: boolean): Verdict['resolved'];
  /** The newest proof that the node works, where more than a passed test is one. */
  findRecovery?(node: NodeView, sinceMs: number): Recovery | undefined;
  /** From when the test's time counts, where that is not the kubelet's last disturbance. */
  findStartMs?(node: NodeView, context: RuleContext, pod: PodView | undefined): number;
  /** How long the node must go on failing after a peer has passed, and whether it must be the last that does. */
  findGrace?(node: NodeView, context: RuleContext, pod: PodView): { forMs: number; isLast: boolean } | undefined;
  /** What goes with the taint. */
  readRepair?(options: Own): Repair;
  /** Why a new machine would not help. */
  findObjection?(incident: Incident, pod: PodView): string | undefined;
}

/** Whether this rule asked for that pod on this node, and did not send it there as another's peer. */
export function isRequested(context: RuleContext, test: NodeTest, podKey: string | undefined): boolean {
  const id = context.attempt(test.name)?.id;
  return id !== undefined && podKey?.endsWith(id) === true;
}

/** For a test of several steps: those that failed here and passed on the peer. */
export function listOwnSteps(
  test: NodeTest,
  pod: PodView | undefined,
  comparison: Comparison | undefined,
): string[] | undefined {
  const passed = comparison?.state === 'passed' && comparison.pod && test.readSteps?.(comparison.pod).passed;
  return pod && passed ? test.readSteps?.(pod).failed.filter((step) => passed.includes(step)) : undefined;
}
