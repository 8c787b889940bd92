import type { Mode } from '../../shared/model/settings/fields.js';
import { MINUTE, SECOND, type Timeline } from './timeline.js';

/** A user's own rule. It is the second that can fence, which is how one rule's mode can spoil another's mark. */
export const OWN_RULE = 'kernel-deadlock';
const ACTING_RULES = [
  ...['kubelet-unresponsive', 'pressure-reset', 'pods-ready-on-dead-node', 'status-stale', 'status-herd'],
  'pods-cannot-start',
  OWN_RULE,
];

/** What holds for the whole of one day. */
export interface Setup {
  readonly reportPeriodMs: number;
  /** The cluster never has fewer nodes than this. */
  readonly leastNodes: number;
  /** As with `watch`. A deployed stack filters them out. */
  readonly logsRenewals: boolean;
  /** How late every audit record is, or `null` with no log at all. */
  readonly logLagMs: number | null;
  /** Whether nodeproof dies now and then, in the middle of its work. */
  readonly crashes: boolean;
  /** Whether an API server that fails now and then also fails the kubelets' calls about pods. It is never drawn. */
  readonly failsKubelets: boolean;
  readonly evicts: boolean;
  readonly replaces: boolean;
  /** Whether some pods are protected from the start. */
  readonly protectsPods: boolean;
  /** Whether it runs replicated workloads, which nodes can fail and which fail by themselves. */
  readonly runsApps: boolean;
  readonly mayListBudgets: boolean;
  readonly via: 'webhook' | 'medik8s';
  /** The findings that lead to a replacement, if not the default ones. */
  readonly replacedFor?: readonly string[];
  /** The chances that an owner fails in each of its ways, and that a volume stays attached to a node that is out of service. */
  readonly ownerFails: number;
  readonly volumeStays: number;
  /** How long a machine that a remediator reboots is down. */
  readonly rebootMs: number;
  readonly approval?: 'manual';
  /** By rule. One that is not named is enforced, and the user's own rule is loaded only if it is named. */
  readonly modes: Readonly<Record<string, Mode>>;
  /** A second nodeproof, with a table of its own, in `observe` mode. */
  readonly hasObserver: boolean;
  /** How far each API server's clock is ahead of the first, from which nodeproof has its time. */
  readonly serverSkewsMs: readonly number[];
}

export function drawSetup(time: Timeline): Setup {
  const drawMode = () => time.pick<Mode>(['observe', 'observe', 'probe', 'enforce', 'enforce']);
  const mostSkewMs = time.chance(0.1) ? 15 * SECOND : 0;
  return {
    reportPeriodMs: (time.chance(0.01) ? 2 : time.pick([5, 5, 5, 10, 10, 15])) * MINUTE,
    leastNodes: time.chance(0.01) ? time.between(52, 64) : 20,
    logsRenewals: time.chance(0.01),
    logLagMs: time.chance(0.6) ? 0 : time.pick([3 * MINUTE, 10 * MINUTE, time.between(SECOND, 15 * MINUTE), null]),
    crashes: true,
    failsKubelets: false,
    evicts: time.chance(0.5),
    // With it on, Ready=False is never written.
    replaces: time.chance(0.6),
    protectsPods: true,
    runsApps: time.chance(0.1),
    mayListBudgets: time.chance(0.95),
    via: time.chance(0.25) ? 'medik8s' : 'webhook',
    ownerFails: 0.05,
    volumeStays: 0.5,
    rebootMs: time.between(20 * SECOND, 5 * MINUTE),
    modes: time.chance(0.2) ? Object.fromEntries(ACTING_RULES.map((rule) => [rule, drawMode()])) : {},
    hasObserver: time.chance(0.08),
    serverSkewsMs: [0, time.between(-mostSkewMs, mostSkewMs), time.between(-mostSkewMs, mostSkewMs)],
  };
}

export function describeLog({ logLagMs }: Setup): string {
  if (!logLagMs) return logLagMs === 0 ? 'a live log' : 'no log';
  return [3, 10].includes(logLagMs / MINUTE) ? `a log ${logLagMs / MINUTE} min late` : 'a log up to 15 min late';
}
