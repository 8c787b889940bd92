import { setTimeout as sleep } from 'node:timers/promises';
import type { StateDir } from '../../shared/adapters/watch/state-dir.js';
import { InputError, messageOf } from '../../shared/model/errors.js';
import type { Order } from '../../shared/model/order.js';
import type { Status } from '../../shared/model/status.js';
import { formatDuration, SECOND_MS } from '../../shared/model/time.js';
import { warn } from '../terminal/output.js';
import { requireLeader, type Target } from './target.js';

/** A running watch writes its status every second. Until this age it is either busy or dead. */
const STOPPED_MS = 15 * SECOND_MS;
const POLL_MS = 100;

function readNowMs({ watch }: Status): number {
  return Date.now() + (watch?.clockOffsetMs ?? 0);
}

/** One written since this command began, so that it shows all that the watch had said by then. */
async function readSettledStatus(state: StateDir): Promise<{ status: Status; deadForMs?: number }> {
  for (const first = state.readStatus(); ; await sleep(POLL_MS)) {
    const status = state.readStatus();
    const ageMs = readNowMs(status) - Date.parse(status.at);
    if (status.watch?.state === 'stopped' || ageMs > STOPPED_MS) return { status, deadForMs: ageMs };
    if (ageMs < performance.now() || status.at !== first.at) return { status };
  }
}

export function watchedCluster(state: StateDir): Target {
  let hasWarned = false;
  return {
    cluster: state.cluster,
    orderTimeMs: async () => {
      const status = state.readStatus();
      return Math.max(readNowMs(status), Date.parse(status.paused?.at ?? status.at) + 1);
    },
    async status() {
      const { status, deadForMs } = await readSettledStatus(state);
      if (deadForMs === undefined) return status;
      const doubt = status.watch?.state === 'stopped' ? '' : ', or cannot write its state folder';
      const problem = `is not running${doubt}: this status is ${formatDuration(deadForMs)} old`;
      if (!hasWarned) warn(`the watch of ${state.cluster} ${problem}. To reach a deployed stack, give --stack`);
      hasWarned = true;
      const problems = [`The watch ${problem}.`, ...status.problems];
      return { ...status, problems, api: { ...status.api, state: 'unknown' } };
    },
    order: async (order) => leaveOrder(state, order),
  };
}

function leaveOrder(state: StateDir, order: Order): void {
  requireLeader(state.readStatus());
  try {
    state.order(order);
  } catch (error) {
    throw new InputError(`${state.path}: the order cannot be written: ${messageOf(error)}`);
  }
}
