import { probeLabel } from '../model/marks.js';
import type { Observation } from '../model/observation.js';
import { type Clock, ClusterError, type ClusterReader } from '../model/ports.js';
import type { Settings } from '../model/settings/settings.js';
import { clip, MAX_DETAIL_LENGTH } from '../model/text.js';
import { SECOND_MS } from '../model/time.js';
import { sourceOptionsOf } from '../sources/options.js';
import { observeLeases, observeNodeList, observePodList } from '../sources/snapshot.js';

/** Of a list that fails at once, though the leases came. Else each list would add to the chance of an outage. */
const RETRY = { tries: 4, withinMs: 2 * SECOND_MS };

/**
 * Lists the leases, and if asked our probes and the Nodes. Each list is dated before its request, so that it can
 * never overrule a newer audit record. What was read before a failure is kept.
 */
export async function takeSnapshot(
  { cluster, clock }: { readonly cluster: ClusterReader; readonly clock: Clock },
  settings: Settings,
  what: { readonly nodes: boolean; readonly probes: boolean },
): Promise<Observation[]> {
  const parts: Observation[][] = [];
  const list = async <T>(read: () => Promise<T>, observe: (found: T, atMs: number) => Observation[]): Promise<void> => {
    for (let tries = 1; ; tries++) {
      const atMs = clock.nowMs();
      try {
        return void parts.push(observe(await read(), atMs));
      } catch (error) {
        const isQuick =
          error instanceof ClusterError && error.kind === 'unreachable' && clock.nowMs() - atMs < RETRY.withinMs;
        if (!isQuick || parts.length === 0 || tries === RETRY.tries) throw error;
      }
    }
  };
  try {
    await list(() => cluster.listLeases(), observeLeases);
    if (what.probes)
      await list(() => cluster.listProbes(settings.probe.namespace, probeLabel(settings.prefix)), observePodList);
    if (what.nodes) {
      const options = sourceOptionsOf(settings);
      await list(
        () => cluster.listNodes(),
        (nodes, atMs) => observeNodeList(nodes, atMs, options),
      );
    }
    parts.push([{ kind: 'reach', atMs: clock.nowMs(), state: 'ok' }]);
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    const state = error.kind === 'refused' ? 'refused' : 'unreachable';
    parts.push([{ kind: 'reach', atMs: clock.nowMs(), state, detail: clip(error.message, MAX_DETAIL_LENGTH) }]);
  }
  return parts.flat();
}
