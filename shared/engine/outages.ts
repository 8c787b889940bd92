import type { ClusterRecord } from '../model/record.js';
import { MINUTE_MS, NEVER } from '../model/time.js';
import { KEPT_FAILURES } from './merge/cluster-record.js';
import type { Periods } from './periods.js';

// Kubelets cannot answer while the API server is down. One that fails now and then must still leave them time to.

const MOST_DOUBLINGS = 3;
const USUAL_STRETCH_MS = 2 * MINUTE_MS;
/** Calls work again once this many snapshots have had to repeat none. */
const CALM_SNAPSHOTS = 2;

interface Outage {
  readonly fromMs: number;
  readonly toMs: number;
  /** Three snapshots in a row have failed, which raises an alert of its own. */
  readonly isLong: boolean;
}

/** Each lasts from a failed call to the next that worked, and at most until the next snapshot. Oldest first. */
function listOutages({ failures, answers }: ClusterRecord, { snapshotMs }: Periods): Outage[] {
  const outages: Outage[] = [];
  let joinsUntilMs = NEVER;
  for (const { atMs } of failures) {
    const fromMs = (atMs < joinsUntilMs ? outages.pop()?.fromMs : undefined) ?? atMs;
    const answeredAtMs = answers.find((answer) => answer.atMs > atMs)?.atMs ?? Infinity;
    joinsUntilMs = Math.min(answeredAtMs, atMs + 1.5 * snapshotMs);
    const toMs = Math.min(answeredAtMs, atMs + snapshotMs);
    outages.push({ fromMs, toMs, isLong: atMs - fromMs >= 1.5 * snapshotMs });
  }
  return outages;
}

/** The end of the last outage, leaving out short ones that are over and that came soon after another. */
export function readApiUpSinceMs(cluster: ClusterRecord, periods: Periods): number {
  const lastFailureMs = cluster.failures.at(-1)?.atMs;
  if (lastFailureMs === undefined) return NEVER;
  if (lastFailureMs >= (cluster.reachedAtMs ?? NEVER)) return lastFailureMs + periods.snapshotMs;
  const isAfterCalm = (outage: Outage, before: Outage | undefined): boolean =>
    before ? outage.fromMs - before.toMs > periods.staleMs : cluster.failures.length < KEPT_FAILURES;
  const outages = listOutages(cluster, periods);
  return outages.findLast((outage, index) => outage.isLong || isAfterCalm(outage, outages[index - 1]))?.toMs ?? NEVER;
}

/**
 * When a kubelet will have had `forMs` since `fromMs` in which to reach the API server. The first outage, and any long
 * one, gives it the whole time again. Later ones only stop the count.
 */
function allowForOutages(cluster: ClusterRecord, periods: Periods, fromMs: number, forMs: number): number {
  let dueMs = fromMs + forMs;
  if (cluster.failures.length === 0) return dueMs;
  const oldestMs = cluster.failures.length < KEPT_FAILURES ? NEVER : (cluster.failures[0]?.atMs ?? NEVER);
  let upSinceMs = fromMs < oldestMs ? oldestMs : undefined;
  for (const outage of listOutages(cluster, periods)) {
    if (outage.toMs <= fromMs) continue;
    if (upSinceMs === undefined || outage.isLong) dueMs = outage.toMs + forMs;
    else if (outage.fromMs < dueMs) {
      // It went down at some time after its last answer, so half of the time since then counts.
      dueMs += outage.toMs - outage.fromMs + Math.round((outage.fromMs - upSinceMs) / 2);
    }
    // What was read before an outage may have changed during it.
    dueMs = Math.max(dueMs, outage.toMs);
    upSinceMs = outage.toMs;
  }
  return dueMs;
}

/** The kubelet's calls fail as ours do, so each of ours that had to be repeated doubles its time, up to a limit. */
export function findDeadlineMs(
  cluster: ClusterRecord,
  periods: Periods,
  fromMs: number,
  forMs: number,
  mostStretchMs = USUAL_STRETCH_MS,
): number {
  const dueMs = allowForOutages(cluster, periods, fromMs, forMs);
  const { retries = [] } = cluster;
  const lastMs = retries.at(-1)?.atMs ?? NEVER;
  if (lastMs < fromMs) return dueMs;
  const doublings = Math.min(MOST_DOUBLINGS, retries.filter(({ atMs }) => atMs >= fromMs).length);
  const stretchedMs = fromMs + Math.min(forMs * 2 ** doublings, forMs + mostStretchMs);
  return Math.max(dueMs, Math.min(stretchedMs, lastMs + CALM_SNAPSHOTS * periods.snapshotMs + forMs));
}
