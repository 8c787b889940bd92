import { randomUUID } from 'node:crypto';
import type { ExecutorPorts } from '../actions/context.js';
import { REQUEST_LIFETIME_MS } from '../model/action.js';
import { podKeyOf } from '../model/kube.js';
import { CLEANUP_RULE } from '../model/ledger.js';
import { isProbeKey, MARK_KINDS, probeLabel } from '../model/marks.js';
import { readNodeFacts } from '../model/node-facts.js';
import type { Observation } from '../model/observation.js';
import type { Settings } from '../model/settings/settings.js';
import type { Task } from '../model/task.js';
import { listSome } from '../model/text.js';
import { sourceOptionsOf } from '../sources/options.js';
import { Dispatcher } from './dispatcher.js';

/** Longer than a request lives, since every node's is made at once. */
const LIFETIME_MS = 10 * REQUEST_LIFETIME_MS;

/** Some of our marks are still on. The message names each, with the cause. */
export class CleanUpError extends Error {
  override readonly name = 'CleanUpError';
}

/**
 * Takes every mark and test pod of ours out of a cluster, with no engine and whatever the mode, and says what it did.
 * It does all that it can before it throws a `CleanUpError`. A list that cannot be had is a `ClusterError`.
 */
export async function cleanUp(ports: ExecutorPorts, settings: Settings, cluster: string): Promise<string[]> {
  const dispatcher = new Dispatcher(ports, settings);
  const [done, left]: [string[], string[]] = [[], []];

  async function carryOut(node: string, pool: string | undefined, task: Task): Promise<Observation[]> {
    const sinceMs = ports.clock.nowMs();
    const cause = {
      rule: CLEANUP_RULE,
      why: 'nodeproof is being removed',
      sinceMs,
      expiresAtMs: sinceMs + LIFETIME_MS,
    };
    const seen = await dispatcher.dispatch({
      version: 1,
      type: 'request',
      id: randomUUID(),
      cluster,
      node,
      pool,
      ...cause,
      task,
    });
    const { outcome, detail } = seen.find((one) => one.kind === 'acted') ?? {};
    if (!seen.some(({ kind }) => kind === 'node-gone')) (outcome === 'done' ? done : left).push(`${node}: ${detail}`);
    return seen;
  }

  const nodes = (await ports.cluster.listNodes()).map(async (node) => {
    const [name, facts] = [node.metadata?.name ?? '', readNodeFacts(node, sourceOptionsOf(settings))];
    const replacement = facts.replacement?.target?.id;
    if (replacement !== undefined) {
      const seen = await carryOut(name, facts.pool, { action: 'withdraw', replacement });
      if (seen.findLast((one) => one.kind === 'node')?.facts.replacement)
        return left.push(`${name}: its taint stays on until its replacement is closed`);
    }
    for (const mark of MARK_KINDS) if (facts[mark]) await carryOut(name, facts.pool, { action: 'release', mark });
    return undefined;
  });
  await Promise.all(nodes);

  const pods = await ports.cluster.listProbes(settings.probe.namespace, probeLabel(settings.prefix));
  for (const pod of pods.filter((each) => isProbeKey(podKeyOf(each)))) {
    await ports.cluster.deleteProbe(pod);
    done.push(`deleted the pod ${podKeyOf(pod)}`);
  }
  if (left.length > 0) throw new CleanUpError(`some marks are still on. ${listSome(left, 10)}`);
  return done;
}
