import { REQUEST_LIFETIME_MS } from '../model/action.js';
import type { Settings } from '../model/settings/settings.js';
import { SECOND_MS, secondsToMs } from '../model/time.js';

/** A request with no result by then was lost. It had expired well before, so another try cannot overlap it. */
export const RESULT_WAIT_MS = REQUEST_LIFETIME_MS + 30 * SECOND_MS;

/** A snapshot speaks for this many snapshot intervals, so one missed snapshot changes nothing. */
export const SNAPSHOT_LIFE = 2.5;

/** The lengths of time that the engine itself takes from the settings. */
export interface Periods {
  readonly leaseTimeoutMs: number;
  readonly snapshotMs: number;
  readonly nodeListMs: number;
  readonly settleMs: number;
  readonly staleMs: number;
  /** The longest quiet that is no gap in the feed: without lease renewals in it, and with them. */
  readonly sparseGapMs: number;
  readonly denseGapMs: number;
}

export function periodsOf(settings: Settings): Periods {
  const leaseTimeoutMs = secondsToMs(settings.leaseTimeoutSeconds);
  const sparseGapMs = secondsToMs(settings.feed.maxGapSeconds);
  return {
    leaseTimeoutMs,
    snapshotMs: secondsToMs(settings.snapshots.leaseSeconds),
    nodeListMs: secondsToMs(settings.snapshots.nodeSeconds),
    settleMs: secondsToMs(settings.feed.settleSeconds),
    staleMs: secondsToMs(settings.feed.staleSeconds),
    sparseGapMs,
    denseGapMs: Math.min(sparseGapMs, Math.max(5 * SECOND_MS, 1.5 * leaseTimeoutMs)),
  };
}
