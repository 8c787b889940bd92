import { probeLabel } from '../model/marks.js';
import type { Observation } from '../model/observation.js';
import { type Clock, ClusterError, type ClusterReader } from '../model/ports.js';
import { retryCall } from '../model/retry.js';
import type { Settings } from '../model/settings/settings.js';
import { clip, MAX_DETAIL_LENGTH } from '../model/text.js';
import { sourceOptionsOf } from '../sources/options.js';
import { observeLeases, observeNodeList, observePodList } from '../sources/snapshot.js';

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
    const atMs = clock.nowMs();
    const found = await retryCall(clock, read, () => parts.push([{ kind: 'retried', atMs }]));
    parts.push(observe(found, atMs));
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
