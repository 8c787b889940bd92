import { type Clock, ClusterError } from './ports.js';
import { SECOND_MS } from './time.js';

const MOST_TRIES = 4;
const QUICK_MS = 2 * SECOND_MS;

/** Repeats a call that fails at once. Under an API server that fails now and then, a row of them seldom works otherwise. */
export async function retryCall<T>(clock: Clock, call: () => Promise<T>, onRetried: () => void): Promise<T> {
  for (let tries = 1; ; tries++) {
    const startMs = clock.nowMs();
    try {
      const result = await call();
      if (tries > 1) onRetried();
      return result;
    } catch (error) {
      const isTransient = error instanceof ClusterError && error.kind === 'unreachable';
      if (!isTransient || tries === MOST_TRIES || clock.nowMs() - startMs >= QUICK_MS) throw error;
    }
  }
}
