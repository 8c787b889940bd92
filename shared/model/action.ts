import { z } from 'zod';
import { type ActionName, taskSchema } from './task.js';
import { SECOND_MS } from './time.js';

/** What can hold an action, in the order in which the policy asks. */
export const GATES = [
  'mode',
  'opt-out',
  'exempt',
  'veto',
  'pause',
  'maintenance',
  'stale-feed',
  'blind',
  'fleet-silence',
  'breaker',
  'cool-down',
  'protected',
  'pool-stopped',
  'approval',
  'daily-limit',
  'one-at-a-time',
  'peer',
  'last-node',
  'deadline',
  'budget',
] as const;
export type Gate = (typeof GATES)[number];

/** The actions that show in output and alerts. */
export type Action = Exclude<ActionName, 'inspect' | 'sweep'>;
export const ACTIONS = taskSchema.options
  .flatMap(({ shape: { action } }): readonly ActionName[] => ('options' in action ? action.options : [action.value]))
  .filter((name) => name !== 'inspect' && name !== 'sweep');

/** An action that passed every gate, on its way to whatever writes to the cluster. */
export const actionRequestSchema = z.object({
  version: z.literal(1),
  type: z.literal('request'),
  id: z.string(),
  cluster: z.string(),
  node: z.string(),
  nodeUid: z.string().optional(),
  pool: z.string().optional(),
  rule: z.string(),
  incident: z.string().optional(),
  why: z.string(),
  sinceMs: z.number(),
  /** The gates were asked at one moment, so a request that arrives after this writes nothing. */
  expiresAtMs: z.number(),
  task: taskSchema,
});
export type ActionRequest = z.infer<typeof actionRequestSchema>;

export function isReported(action: ActionName): action is Action {
  return ACTIONS.includes(action as Action);
}

/** A request that is older than this writes nothing, and its claim on a budget may lapse. */
export const REQUEST_LIFETIME_MS = 60 * SECOND_MS;
