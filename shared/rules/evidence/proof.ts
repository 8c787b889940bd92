import type { RuleContext, Want } from '../../model/rule.js';
import { MINUTE_MS, NEVER } from '../../model/time.js';
import type { NodeView } from '../../model/view.js';

// The log suspects, and the cluster proves: a log can be late, partial or absent, so its silence is not proof.

/** The Node is read a moment before its pods. */
const SAME_READ_MS = 20_000;
/** A page rests on a read this new, unless reads have been that slow for longer than a log can be late. */
const FRESH_READ_MS = 25_000;
const FRESH_READ_WAIT_MS = 20 * MINUTE_MS;

export interface Claim {
  /** The state began then, and must have lasted this long. */
  readonly fromMs: number;
  readonly forMs: number;
  /** The newest read that showed it. Reading the node and its pods must move this on, or end the claim. */
  readonly shownAtMs: number | undefined;
  /** False if the log would not show the end of the state. */
  readonly isLogged?: boolean;
  /** How much longer it may have to last while calls to the API server fail now and then. */
  readonly mostStretchMs?: number;
  readonly why: string;
}

export interface Proof {
  /** When the state had lasted that long. Missing until that is shown. */
  readonly atMs?: number | undefined;
  readonly wants: Want[];
}

/** Has the node and its pods read, once for as long as no newer read has come. */
export function readAgain(
  node: Partial<Pick<NodeView, 'podsListedAtMs'>>,
  why: string,
  key = `after ${node.podsListedAtMs ?? 0}`,
): Want {
  return { action: 'inspect', key, why };
}

/** Whether that read will not come: in a replay, or after two failures. */
export function isUnread(context: RuleContext, { key }: Want): boolean {
  const attempt = context.attempt('inspect');
  if (!attempt || attempt.key !== key) return false;
  return attempt.state === 'assumed' || attempt.tries - Number(attempt.state === 'sent') >= 2;
}

/** Proves a claim by a read made at its deadline. Only where no read can be made does a sound log's silence do. */
export function prove(node: NodeView, context: RuleContext, claim: Claim): Proof {
  const { fromMs, forMs, shownAtMs = NEVER, isLogged = true } = claim;
  const dueMs = context.findDeadlineMs(fromMs, forMs, claim.mostStretchMs);
  if (shownAtMs >= dueMs) return { atMs: Math.max(dueMs, Math.min(shownAtMs, node.firstSeenAtMs)), wants: [] };
  if (!context.hasCome(dueMs) || (node.podsListedAtMs ?? NEVER) > dueMs + SAME_READ_MS) return { wants: [] };
  const read = readAgain(node, claim.why);
  if (!isLogged || !isUnread(context, read) || node.unlogged) return { wants: [read] };
  return {
    atMs: context.silentFor(Math.max(fromMs, context.feedAliveSinceMs), forMs + context.logSkewMs),
    wants: [read],
  };
}

/** The read to wait for before paging about what was true at `atMs`. A late log can prove what has long been over. */
export function readBeforePaging(
  node: NodeView,
  context: RuleContext,
  atMs: number,
  why: string,
  shownAtMs = node.podsListedAtMs ?? NEVER,
): Want | undefined {
  const read = context.requestRead(why);
  if (!read) return undefined;
  const isOld = context.hasCome(shownAtMs + FRESH_READ_MS);
  // One that a shared silence has put off is made when that ends.
  const willCome = context.attempt('inspect')?.state === 'assumed' || !isUnread(context, read);
  return isOld && willCome && !context.hasCome(atMs + FRESH_READ_WAIT_MS) ? read : undefined;
}

/** A warning about pods would otherwise outlast them, wherever no log shows their end. */
export function readWhileOpen(node: NodeView, context: RuleContext): Want[] {
  const lookedAtMs = Math.max(node.podsListedAtMs ?? NEVER, context.open?.atMs ?? NEVER);
  const read = context.requestRead('to see how it stands');
  return read && context.hasCome(lookedAtMs + 15 * MINUTE_MS) ? [read] : [];
}
