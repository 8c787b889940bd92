import { ActionContext, type ExecutorPorts, Refused } from '../actions/context.js';
import { getAction } from '../actions/index.js';
import type { ActionRequest } from '../model/action.js';
import type { Observation, ObservationOf } from '../model/observation.js';
import { ClusterError, OwnerError } from '../model/ports.js';
import { resolveSettings } from '../model/settings/resolve.js';
import type { Settings } from '../model/settings/settings.js';
import { clip, MAX_DETAIL_LENGTH } from '../model/text.js';

/** After a conflict everything is read and checked again. Controllers react to our first write, so some are usual. */
const MOST_CONFLICTS = 6;

type Result = Pick<ObservationOf<'acted'>, 'outcome' | 'detail'>;

async function attempt(context: ActionContext): Promise<Result> {
  const { task } = context.request;
  for (let conflicts = 0; ; conflicts++) {
    try {
      context.requireUnexpired();
      return { outcome: 'done', detail: await getAction(task.action).execute(context, task) };
    } catch (error) {
      if (error instanceof Refused) return { outcome: 'refused', detail: error.message };
      if (error instanceof OwnerError) return { outcome: 'failed', detail: error.message };
      if (!(error instanceof ClusterError)) throw error;
      if (error.kind !== 'conflict' || conflicts === MOST_CONFLICTS)
        return { outcome: 'failed', detail: error.message };
    }
  }
}

/**
 * Carries out one request: reads the live objects again, checks that they still justify it, and writes with a
 * precondition. Safe to repeat. Returns what it saw, and last how it ended.
 */
export async function execute(
  request: ActionRequest,
  ports: ExecutorPorts,
  settings: Settings,
): Promise<Observation[]> {
  // A repair goes ahead only if all of its reads work at once: what fails them may be failing a healthy kubelet too.
  const retries = getAction(request.task.action).kind !== 'repair';
  const context = new ActionContext(request, ports, resolveSettings(settings, request.cluster, request.pool), retries);
  const { outcome, detail } = await attempt(context);
  const { node, id } = request;
  const acted = {
    kind: 'acted',
    atMs: context.stamp(),
    node,
    id,
    outcome,
    detail: clip(detail, MAX_DETAIL_LENGTH),
  } as const;
  return [...context.observations, acted];
}

export function findFailedAction(seen: readonly Observation[]): ObservationOf<'acted'> | undefined {
  return seen.filter((one) => one.kind === 'acted').find(({ outcome }) => outcome === 'failed');
}
