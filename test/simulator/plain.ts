import type { Setup } from './setup.js';
import type { DayOptions } from './simulate.js';
import { MINUTE } from './timeline.js';
import type { World } from './world.js';

const PLAIN: Setup = {
  reportPeriodMs: 15 * MINUTE,
  leastNodes: 20,
  logsRenewals: false,
  logLagMs: 0,
  crashes: true,
  evicts: false,
  replaces: false,
  protectsPods: true,
  runsApps: false,
  mayListBudgets: true,
  via: 'webhook',
  ownerFails: 0,
  volumeStays: 0,
  rebootMs: MINUTE,
  modes: {},
  hasObserver: false,
  failsKubelets: false,
  serverSkewsMs: [0, 0, 0],
};

/** A few hours of a plain cluster, with only the trouble that is named. */
export function focusOn(only: NonNullable<DayOptions['only']>, setup: Partial<Setup> = {}) {
  return { hours: 3, only, setup: { ...PLAIN, ...setup } };
}

/** Scripted days are built so that any seed gives the same answer. */
export const SEED = Number(process.env.SEED ?? 1);

/** A plain cluster in which nodeproof does not crash, with one scripted trouble after ten minutes. */
export function playOut(hours: number, script: (world: World) => unknown, setup: Partial<Setup> = {}) {
  const later = (world: World) => world.time.after(10 * MINUTE, () => script(world));
  return { ...focusOn({}, { crashes: false, protectsPods: false, ...setup }), hours, script: later };
}
