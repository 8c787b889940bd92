import { z } from 'zod';
import { CONDITION_TYPES, conditionStatusSchema, nodeFactsSchema } from './node-facts.js';
import { containerFactsSchema, failureSchema, warningSchema } from './pod-facts.js';
import { ownerSchema, replicaSummarySchema } from './workload.js';

/** The last instant that `Date` can print. */
const LAST_TIME_MS = 8.64e15;

const atMs = z.number().min(-LAST_TIME_MS).max(LAST_TIME_MS);
const node = z.string().min(1);
const pod = z.string().min(1);
const flag = z.literal(true).optional();
/** Set when we asked the API server. Such an observation says nothing about the audit feed being alive. */
const read = flag;
/** The start of a pod's UID, which tells two pods of one name apart whatever the clocks say. */
const uid = z.string().optional();
const uses = z.array(z.string()).optional();

/**
 * What a rule may need from the audit log, and an audit policy can hide.
 * A `-reports` signal is the fact that a kubelet wrote a status; a `-status` signal is what was written.
 */
export const SIGNALS = ['leases', 'bindings', 'node-reports', 'node-status', 'pod-reports', 'pod-status'] as const;
export type Signal = (typeof SIGNALS)[number];

export const OUTCOMES = ['done', 'refused', 'failed'] as const;

/** What can go wrong in nodeproof's own runtime. `pod-list-cut` is only ever read, from archives. */
export const FAULTS = ['state-unwritable', 'future-record', 'pod-list-cut', 'test-pod-refused'] as const;

/** What nodeproof watches on the API server. */
export const STREAMS = ['nodes', 'pods', 'events'] as const;
export type Stream = (typeof STREAMS)[number];

const conditionChangeSchema = z.object({
  type: z.enum(CONDITION_TYPES),
  status: conditionStatusSchema,
  reason: z.string().optional(),
  /** The kubelet says that its machine is shutting down. */
  shuttingDown: flag,
});
export type ConditionChange = z.infer<typeof conditionChangeSchema>;

const listedPodSchema = z.object({
  pod,
  phase: z.string(),
  acknowledged: z.boolean(),
  ready: z.boolean(),
  containersReady: z.boolean(),
  deleting: flag,
  /** When it was bound or, once the kubelet has written to it, created. */
  boundAtMs: z.number().optional(),
  sandbox: flag,
  waiting: z.string().optional(),
  owner: ownerSchema.optional(),
  /** When its Ready condition became False, on its writer's clock. */
  unreadySinceMs: z.number().optional(),
  /** When the grace period of its deletion ends. */
  graceEndsAtMs: z.number().optional(),
  graceMs: z.number().optional(),
  finalizers: flag,
  /** It named its node itself. That shows only until its kubelet has written to it. */
  pinned: flag,
  /** It is not Ready though its containers are, and no readiness gate says why: someone else has marked it. */
  marked: flag,
  /** Of a test pod. */
  containers: z.record(z.string(), z.string()).optional(),
  uses,
  ...containerFactsSchema.shape,
  failure: failureSchema.optional(),
});
export type ListedPod = z.infer<typeof listedPodSchema>;

function kind<const K extends string, S extends z.ZodRawShape>(name: K, shape: S) {
  return z.object({ kind: z.literal(name), atMs, ...shape });
}

export const observationSchema = z.discriminatedUnion('kind', [
  /** The audit feed delivered a record with this time. */
  kind('feed', {}),
  /** A record was logged without the body that a rule needs. */
  kind('hidden', { signal: z.enum(SIGNALS) }),

  /** A kubelet renewed its lease. */
  kind('lease', { node }),
  /** One lease was read. `atMs` is when the API server last wrote it. */
  kind('lease-read', { node }),
  /** A renewal was refused because someone else had written the lease since. */
  kind('lease-conflict', { node, from: z.string().optional() }),
  /** Part of a lease list. `agesMs[i]` is the list's time less the `renewTime` of `nodes[i]`. */
  kind('leases', { nodes: z.array(node), agesMs: z.array(z.number()) }),

  /** A kubelet did what it does on starting. It also fetches its lease after a failed renewal. */
  kind('restart', { node, via: z.enum(['register', 'lease-get']), from: z.string().optional() }),
  /** A kubelet wrote its node's status. `changed` is missing from a periodic report. */
  kind('report', {
    node,
    changed: flag,
    /** The heartbeat time that it wrote, on the node's clock. */
    clockMs: z.number().optional(),
    version: z.string().optional(),
    /** Set when the patch names a boot id, which it does when that differs from the stored one. */
    bootId: z.string().optional(),
  }),
  /** Someone wrote these conditions' statuses. */
  kind('conditions', { node, byKubelet: z.boolean(), conditions: z.array(conditionChangeSchema) }),
  /** The stream showed this change of a condition. It came after `afterMs`, and at `sinceMs` by its writer's clock. */
  kind('condition-changed', { node, ...conditionChangeSchema.shape, afterMs: atMs, sinceMs: z.number().optional() }),
  /** A kubelet recorded the Event of its start. */
  kind('kubelet-started', { node }),
  kind('node', { node, read, facts: nodeFactsSchema }),
  kind('node-gone', { node, read }),
  /** Every Node was listed. Each follows as a `node` observation with the same time. */
  kind('nodes-listed', {}),

  /** A pod was created. Its grace period is needed later, because an eviction does not show it. */
  kind('pod-created', { pod, graceMs: z.number(), owner: ownerSchema.optional(), uses }),
  /** `pinned` is set when the pod named its node itself, and so bypassed the scheduler. */
  kind('pod-bound', { pod, node, read, uid, pinned: flag }),
  /** A kubelet showed that it knows of a pod, by a request about it or by an Event. */
  kind('pod-touched', { pod, node: node.optional(), read }),
  /** The API server refused a kubelet's write of a pod's status, or with no `pod` of its node's. */
  kind('write-refused', {
    node: node.optional(),
    pod: pod.optional(),
    code: z.number(),
    message: z.string().optional(),
  }),
  /** A kubelet wrote a pod's status. Only the fields that changed are set; `first` marks a pod's first status. */
  kind('pod-reported', {
    pod,
    node: node.optional(),
    uid,
    first: flag,
    phase: z.string().optional(),
    reason: z.string().optional(),
    ready: z.boolean().optional(),
    containersReady: z.boolean().optional(),
    /** It shows a sandbox. A pod that is Running has one without this. */
    sandbox: flag,
    /** Why a container waits. Empty if none does any more. */
    waiting: z.string().optional(),
    ...containerFactsSchema.shape,
  }),
  /** A Warning Event about a pod. */
  kind('pod-warning', { pod, reason: z.string(), message: z.string() }),
  /** We read the Events of a pod whose status shows no sandbox. */
  kind('pod-events', { pod, node, sandbox: flag, warning: warningSchema.optional() }),
  /** Someone other than the kubelet wrote a pod's status. `ready` is missing when the log hides it. */
  kind('pod-marked', {
    pod,
    node: node.optional(),
    ready: z.boolean().optional(),
    containersReady: z.boolean().optional(),
  }),
  /** A graceful deletion or an eviction. `sinceMs` is set when an earlier request began it. */
  kind('pod-deleted', {
    pod,
    node: node.optional(),
    graceMs: z.number().optional(),
    sinceMs: z.number().optional(),
    /** It had already ended, so the kubelet has nothing to stop. */
    terminal: flag,
    finalizers: flag,
  }),
  /** The kubelet has no more to do for this pod. A finalizer may keep the object for longer. */
  kind('pod-gone', { pod, node: node.optional(), byKubelet: flag, read }),
  /** Pods as the API server listed them. If `complete`, the node has no others. */
  kind('pods', { node, complete: z.boolean(), pods: z.array(listedPodSchema) }),

  /** The API server called a pod's kubelet, as for its logs. `host` is the address that an `error` names. */
  kind('kubelet-called', { podKey: pod, host: z.string().optional(), error: z.string().optional() }),

  /** Stands for the healthy pods that the stream leaves out. */
  kind('replicas', replicaSummarySchema.shape),
  /** Every change up to this time has been looked at, or with a `problem`, the stream is broken. */
  kind('watched', { stream: z.enum(STREAMS), problem: z.string().optional() }),

  /** Every Pending pod that has a node was listed. They follow as `pods` observations with the same time. */
  kind('pending-listed', {}),

  /** How an action request ended. */
  kind('acted', { node, id: z.string(), outcome: z.enum(OUTCOMES), detail: z.string() }),
  /** How a call to the API server went. */
  kind('reach', { state: z.enum(['ok', 'unreachable', 'refused']), detail: z.string().optional() }),
  /** A call to the API server failed, and worked when it was repeated. */
  kind('retried', {}),
  /** The runtime met a fault of its own. With no `detail`, the fault is over. */
  kind('fault', { fault: z.enum(FAULTS), detail: z.string().optional() }),
  /** The API server refused a call that nodeproof can do without, at the cost of `effect`. With none, it allowed it. */
  kind('permission', { permission: z.string(), effect: z.string().optional() }),
  /** The API server's clock less that of the machine that asked it. */
  kind('clock', { offsetMs: z.number() }),
  kind('pause', { paused: z.boolean(), by: z.string(), reason: z.string().optional() }),
  /** A person asked for our marks to come off one node, or off all of them. */
  kind('release', { node: node.optional(), by: z.string() }),
  /** A person agreed to the replacement that this incident is about. */
  kind('approval', { node, by: z.string(), incident: z.string() }),
]);

export type Observation = z.infer<typeof observationSchema>;
export type ObservationOf<K extends Observation['kind']> = Extract<Observation, { kind: K }>;
export type PodObservation = Extract<Observation, { pod: string }>;

/** How observations travel on the bus and lie in the archive. */
export const observationBatchSchema = z.object({
  version: z.literal(1),
  cluster: z.string().min(1),
  observations: z.array(observationSchema),
});
export type ObservationBatch = z.infer<typeof observationBatchSchema>;

/** Whether it came out of the audit log, and so shows that the feed was alive at its time. */
export function isFromFeed(observation: Observation): boolean {
  switch (observation.kind) {
    case 'leases':
    case 'lease-read':
    case 'nodes-listed':
    case 'pods':
    case 'pod-events':
    case 'pending-listed':
    case 'pod-warning':
    case 'replicas':
    case 'watched':
    case 'condition-changed':
    case 'kubelet-started':
    case 'acted':
    case 'reach':
    case 'retried':
    case 'fault':
    case 'permission':
    case 'clock':
    case 'pause':
    case 'release':
    case 'approval':
      return false;
    case 'node':
    case 'node-gone':
    case 'pod-bound':
    case 'pod-touched':
    case 'pod-gone':
      return !observation.read;
    default:
      return true;
  }
}
