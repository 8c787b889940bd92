import { z } from 'zod';
import { CONDITION_TYPES, conditionStatusSchema, nodeFactsSchema } from './node-facts.js';
import { FAULTS, OUTCOMES, SIGNALS, STREAMS } from './observation.js';
import { exitSchema, failureSchema, warningSchema } from './pod-facts.js';
import { approvalSchema } from './replacement.js';
import { amountsSchema } from './resources.js';
import { ownerSchema, replicaSummarySchema } from './workload.js';

// Every field is a maximum, a minimum, a latest value, the newest few of a set, or a union of spans.
// That is what makes merging independent of order and repetition, and what bounds a record's size.

const time = z.number().optional();

function stamped<S extends z.ZodRawShape>(shape: S) {
  return z.object({ atMs: z.number(), ...shape });
}

/** Sorted, disjoint `[startMs, endMs]` pairs. Each sign of life covers a fixed time after it. */
const spansSchema = z.array(z.tuple([z.number(), z.number()]));
export type Spans = z.infer<typeof spansSchema>;

const reportSchema = stamped({ changed: z.boolean(), clockMs: time, bootId: z.string().optional() });
/** A `listed` one is not in the log: only the heartbeat time of a Node shows it. */
export type Report = z.infer<typeof reportSchema> & { readonly listed?: true };

const restartSchema = stamped({ via: z.enum(['register', 'lease-get']), from: z.string().optional() });
export type Restart = z.infer<typeof restartSchema>;

const leaseConflictSchema = stamped({ from: z.string().optional() });
export type LeaseConflict = z.infer<typeof leaseConflictSchema>;

const leaseSampleSchema = stamped({ ageMs: z.number() });
export type LeaseSample = z.infer<typeof leaseSampleSchema>;

const transitionSchema = stamped({
  status: conditionStatusSchema,
  reason: z.string().optional(),
  byKubelet: z.boolean(),
});
export type Transition = z.infer<typeof transitionSchema>;

const watchedChangeSchema = transitionSchema.omit({ byKubelet: true }).extend({ afterMs: z.number(), sinceMs: time });

/** Allocatable devices, and when that set of counts was first and last seen. */
const deviceCountsSchema = stamped({ fromMs: z.number(), counts: amountsSchema });
export type DeviceCounts = z.infer<typeof deviceCountsSchema>;

const kubeletCallSchema = stamped({ podKey: z.string(), host: z.string().optional(), error: z.string().optional() });
export type KubeletCall = z.infer<typeof kubeletCallSchema>;

const releaseSchema = stamped({ by: z.string() });

export const nodeRecordSchema = z.object({
  name: z.string(),
  firstSeenAtMs: z.number(),
  seenAtMs: z.number(),
  /** When the newest Node of this name was created. Whatever is older belongs to another machine. */
  bornAtMs: time,
  goneAtMs: time,
  object: stamped({ facts: nodeFactsSchema }).optional(),
  version: stamped({ value: z.string() }).optional(),
  renewedAtMs: time,
  /** By a read of its lease. */
  readRenewalAtMs: time,
  leaseSpans: spansSchema,
  leaseSamples: z.array(leaseSampleSchema),
  leaseConflicts: z.array(leaseConflictSchema),
  restarts: z.array(restartSchema),
  /** The Events of its kubelet's starts. */
  starts: z.array(stamped({})).optional(),
  reports: z.array(reportSchema),
  /** The Ready condition's heartbeat time, in the newest few Nodes that were read. */
  heartbeats: z.array(stamped({ clockMs: z.number() })).default(() => []),
  shutdownAtMs: time,
  devices: z.array(deviceCountsSchema).optional(),
  /** When a Node last showed no start-up taint. */
  startedUpAtMs: time,
  refusalSpans: spansSchema.default(() => []),
  refused: stamped({ code: z.number(), message: z.string().optional() }).optional(),
  conditions: z.partialRecord(z.enum(CONDITION_TYPES), z.array(transitionSchema)),
  watchedConditions: z.partialRecord(z.enum(CONDITION_TYPES), z.array(watchedChangeSchema)).optional(),
  podsListedAtMs: time,
  /** The newest request that the kubelet answered among pods that have since been forgotten. */
  answeredAskMs: time,
  results: z.array(stamped({ id: z.string(), outcome: z.enum(OUTCOMES), detail: z.string() })),
  release: releaseSchema.optional(),
  approval: approvalSchema.optional(),
});
export type NodeRecord = z.infer<typeof nodeRecordSchema>;

/** Kept by name and apart from nodes, because an eviction does not name the node. */
export const podRecordSchema = z.object({
  key: z.string(),
  seenAtMs: z.number(),
  node: stamped({ value: z.string() }).optional(),
  earlierNode: stamped({ value: z.string() }).optional(),
  created: stamped({ graceMs: z.number() }).optional(),
  boundAtMs: time,
  pinnedAtMs: time,
  boundUid: stamped({ value: z.string() }).optional(),
  acceptedUid: stamped({ value: z.string() }).optional(),
  /** By which node, since the kubelet of an earlier pod of this name may still ask after it. */
  touched: stamped({ node: z.string().optional(), read: z.boolean() }).optional(),
  reportedAtMs: time,
  acceptedAtMs: time,
  runningAtMs: time,
  sandboxAtMs: time,
  waiting: stamped({ value: z.string() }).optional(),
  owner: stamped(ownerSchema.shape).optional(),
  uses: stamped({ value: z.array(z.string()) }).optional(),
  exited: stamped({ restarts: z.number().optional(), lastExit: exitSchema.optional() }).optional(),
  exitSpans: spansSchema.optional(),
  pullError: stamped({ value: z.string() }).optional(),
  event: stamped({ reason: z.string(), message: z.string() }).optional(),
  eventsReadAtMs: time,
  warning: stamped(warningSchema.shape).optional(),
  finalizersAtMs: time,
  ended: stamped({ phase: z.string(), reason: z.string().optional() }).optional(),
  ready: stamped({ value: z.boolean().optional(), by: z.enum(['kubelet', 'other']) }).optional(),
  containersReady: stamped({ value: z.boolean() }).optional(),
  deleted: stamped({ sinceMs: z.number(), graceMs: time, terminal: z.boolean() }).optional(),
  finishedAtMs: time,
  goneAtMs: time,
  /** For each of ignored, acknowledged and started: the first list that showed it so. */
  stagesAtMs: z.array(z.number().nullable()).optional(),
  /** Of a test pod, by container: the first list that showed it to have failed. */
  failuresAtMs: z.record(z.string(), z.number()).optional(),
  listed: stamped({
    phase: z.string(),
    acknowledged: z.boolean(),
    ready: z.boolean(),
    deleting: z.boolean(),
    unreadySinceMs: time,
    graceEndsAtMs: time,
    graceMs: time,
    marked: z.literal(true).optional(),
    failure: failureSchema.optional(),
    containers: z.record(z.string(), z.string()).optional(),
  }).optional(),
});
export type PodRecord = z.infer<typeof podRecordSchema>;

export const replicaRecordSchema = stamped(replicaSummarySchema.shape);
export type ReplicaRecord = z.infer<typeof replicaRecordSchema>;

const timeBySignal = z.partialRecord(z.enum(SIGNALS), z.number());

export const clusterRecordSchema = z.object({
  /** The time of the newest audit record. */
  watermarkMs: time,
  /** When the feed was alive, by the measure for a feed without lease renewals and for one with them. */
  sparseSpans: spansSchema,
  denseSpans: spansSchema,
  /** When it carried lease renewals without a pause. */
  renewalSpans: spansSchema.default(() => []),
  /** When each signal last showed in the audit log, and when it was last logged without its body. */
  shown: timeBySignal,
  hidden: timeBySignal,
  /** The first and last name, in sorted order, of the nodes that pods were bound to. */
  boundRange: z.tuple([z.string(), z.string()]).optional(),
  leasesListedAtMs: time,
  nodeLists: z.array(stamped({})),
  pendingLists: z.array(stamped({})).default(() => []),
  /** How far each stream has been read, and what last broke it. */
  watchedAtMs: z.partialRecord(z.enum(STREAMS), z.number()).optional(),
  unwatched: z.partialRecord(z.enum(STREAMS), stamped({ problem: z.string() })).optional(),
  reachedAtMs: time,
  /** The newest few calls that the API server answered, and that it did not. */
  answers: z.array(stamped({})).default(() => []),
  failures: z.array(stamped({})).default(() => []),
  /** The newest few that it answered only when they were repeated. */
  retries: z.array(stamped({})).optional(),
  /** The API server's newest few calls to kubelets. The log does not say to which node each went. */
  failedCalls: z.array(kubeletCallSchema).optional(),
  answeredCalls: z.array(kubeletCallSchema).optional(),
  unreached: stamped({ state: z.enum(['unreachable', 'refused']), detail: z.string().optional() }).optional(),
  faults: z.partialRecord(z.enum(FAULTS), stamped({ detail: z.string().optional() })).optional(),
  permissions: z.record(z.string(), stamped({ effect: z.string().optional() })).optional(),
  /** Dated by our own clock, so that an API server that was once far ahead does not have the last word. */
  clock: stamped({ offsetMs: z.number() }).optional(),
  pause: stamped({ paused: z.boolean(), by: z.string(), reason: z.string().optional() }).optional(),
  release: releaseSchema.optional(),
});
export type ClusterRecord = z.infer<typeof clusterRecordSchema>;
