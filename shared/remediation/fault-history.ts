import { REQUEST_LIFETIME_MS } from '../model/action.js';
import { CLEANUP_RULE, type Fault, type NodeLedger } from '../model/ledger.js';
import { DAY_MS } from '../model/time.js';

const KEPT_MS = 7 * DAY_MS;
export const MOST_FAULTS = 10;
/** A guard stands for pressure, which its pods bring on a node. */
const PROVEN_MARKS = ['fence', 'quarantine'] as const;

/**
 * The machine's history with the taint that it has now, less what is too old. It is the same array if nothing changed.
 * A fault lasts until no taint is on or asked for, however often its write is tried. A replay counts the taints that it plans.
 */
export function updateFaults({ claims, faults }: NodeLedger, isLive: boolean, nowMs: number): Fault[] | undefined {
  const claimed = PROVEN_MARKS.flatMap((mark) => (claims[mark] ? { ...claims[mark], mark } : []));
  const isOpen = faults?.at(-1)?.isOver === false;
  if (claimed.length > 0) {
    const placed = claimed.find(({ seen, rule }) => (seen || !isLive) && rule !== CLEANUP_RULE);
    if (isOpen || !placed) return faults;
    const { rule, mark, atMs, adopted } = placed;
    // A late record can show the last taint again, after it has come off.
    const last = faults?.at(-1);
    if (adopted && last && atMs <= last.atMs + REQUEST_LIFETIME_MS) return faults?.with(-1, { ...last, isOver: false });
    return [...(faults ?? []), { rule, mark, atMs, isOver: false }].slice(-MOST_FAULTS);
  }
  const recent = faults?.filter(({ atMs }) => nowMs - atMs <= KEPT_MS) ?? [];
  if (recent.length === 0) return undefined;
  return recent.length === faults?.length && !isOpen ? faults : recent.map((fault) => ({ ...fault, isOver: true }));
}
