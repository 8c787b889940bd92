import { FENCE_REASON, type TestName } from './marks.js';
import type { ConditionType, NodeFacts } from './node-facts.js';
import { type Exit, RESTART_CALM_MS, type Warning } from './pod-facts.js';
import type { DeviceCounts, KubeletCall, LeaseConflict, LeaseSample, Report, Restart, Transition } from './record.js';
import { NEVER } from './time.js';
import type { HealthyReplicas, Owner, Workload } from './workload.js';

// A record as rules read it: only the present machine and the present pod of each name, lists oldest first.

export interface LeaseView {
  /** `unknown` when neither the log nor a recent snapshot shows the lease. */
  readonly state: 'fresh' | 'stale' | 'unknown';
  /** The last renewal, corrected for the node's clock where snapshots allow. */
  readonly renewedAtMs: number | undefined;
  /** The start of the present unbroken run of renewals, where the log shows them. */
  readonly liveSinceMs: number | undefined;
  readonly samples: readonly LeaseSample[];
  readonly conflicts: readonly LeaseConflict[];
}

export interface PodView {
  /** "namespace/name". */
  readonly key: string;
  /** Whether it is a test pod of nodeproof's own, and of which test. */
  readonly isProbe: boolean;
  readonly test: TestName | undefined;
  /** Of a test pod, by container: `Passed`, or why it has failed. */
  readonly containers: Readonly<Record<string, string>> | undefined;
  /** Of a test pod: when the last of its containers to fail was first seen to. */
  readonly newestFailureAtMs: number | undefined;
  /** Its controller. Missing until the log shows the pod's creation, or the pod is read. */
  readonly owner: Owner | undefined;
  readonly workload: Workload | undefined;
  /** What it may share with other pods, each as `kind:value`, such as `registry:ghcr.io` or `volume:claim`. */
  readonly uses: readonly string[];
  /** The other node on which a pod of this name last was, as a StatefulSet's may have been. */
  readonly earlierNode: string | undefined;
  /** Missing when it was bound before the log begins. */
  readonly boundAtMs: number | undefined;
  /** It named its node itself, and so bypassed the scheduler. */
  readonly isPinned: boolean;
  /** How long before its binding the log has the kubelet's answer, which shows that API servers' clocks differ. */
  readonly answeredEarlyMs: number | undefined;
  /** The earliest sign that the kubelet knows of it: a status, any other request, or an Event. */
  readonly acknowledgedAtMs: number | undefined;
  /** The earliest sign that the kubelet has written its status. */
  readonly writtenAtMs: number | undefined;
  /** The kubelet's last Event about it, or its last request that wrote nothing. */
  readonly touchedAtMs: number | undefined;
  /** That sign is an Event that we read, and not a request in the log. */
  readonly isTouchRead: boolean;
  /** When it was last read from the API server. */
  readonly listedAtMs: number | undefined;
  /** A list of Pending pods did not have it, so it has started, failed or gone. */
  readonly isPastPending: boolean;
  /** The kubelet's first status for it, where the log shows that status to be the first. */
  readonly acceptedAtMs: number | undefined;
  /** When a list first showed it a step further than an earlier list had: acknowledged, or started. */
  readonly progressedAtMs: number | undefined;
  /** The kubelet's last status for it. */
  readonly reportedAtMs: number | undefined;
  /** When its status or its Events showed a sandbox. */
  readonly sandboxAtMs: number | undefined;
  /** Why one of its containers waits, such as `ContainerCreating` or `CrashLoopBackOff`. */
  readonly waitingReason: string | undefined;
  /** Why its image cannot be pulled, for as long as it waits for that. */
  readonly waitingMessage: string | undefined;
  /** Of its most restarted container. */
  readonly restarts: number;
  /** The newest exit of a container that was a failure, or was followed by a restart. */
  readonly lastExit: Exit | undefined;
  /** The first known exit of the run that this ends, in which none came over 10 minutes after the one before. */
  readonly restartingSinceMs: number | undefined;
  /** Its newest Warning Event. No audit log shows these. */
  readonly event: { readonly atMs: number; readonly reason: string; readonly message: string } | undefined;
  /** When its Events were last read, and what they said of its lack of a sandbox. */
  readonly eventsReadAtMs: number | undefined;
  readonly warning: Warning | undefined;
  /** When it was first known to be past Pending. */
  readonly startedAtMs: number | undefined;
  /** The kubelet's report that it succeeded or failed, or else a pod list that shows as much. */
  readonly ended: { readonly atMs: number; readonly phase: string; readonly reason?: string | undefined } | undefined;
  /** Its Ready condition, and who last changed it. `list` means that only a pod list showed it. */
  readonly ready:
    | { readonly atMs: number; readonly value: boolean; readonly by: 'kubelet' | 'other' | 'list' }
    | undefined;
  readonly unreadySinceMs: number | undefined;
  readonly containersReady: boolean | undefined;
  /** When its deletion began. `graceMs` is missing when the log does not show it. */
  readonly deleted: { readonly atMs: number; readonly graceMs: number | undefined } | undefined;
  /** Its deletion time and its grace period, as last read. */
  readonly graceEndsAtMs: number | undefined;
  readonly graceMs: number | undefined;
  /** It is being deleted, and has finalizers. */
  readonly hasFinalizers: boolean;
  /** When the kubelet itself removed it. */
  readonly finishedAtMs: number | undefined;
  readonly goneAtMs: number | undefined;
}

/** It has succeeded, or is Ready and has not restarted lately. */
export function isHealthyPod({ ended, ready, deleted, goneAtMs, lastExit }: PodView, nowMs: number): boolean {
  // A pod that is deleted may end as Succeeded too.
  if (ended) return ended.phase === 'Succeeded' && ended.atMs <= (deleted?.atMs ?? Infinity);
  if (!ready?.value || deleted || goneAtMs !== undefined) return false;
  return nowMs - (lastExit?.atMs ?? NEVER) >= RESTART_CALM_MS;
}

/** The pods on one node that are like a given pod. Those that have ended count until half an hour after they go. */
export interface NodeReplicas extends Readonly<HealthyReplicas> {
  readonly facts: NodeFacts | undefined;
  /** Those that are starting, failing or have failed. */
  readonly others: readonly PodView[];
}

export interface Replicas {
  /** Of the same workload and revision or, if no other node has one of those, with the same images. */
  readonly by: 'workload' | 'images';
  readonly nodes: readonly NodeReplicas[];
  /** Healthy ones on nodes that a summary does not name. */
  readonly moreHealthy: number;
  /** When it last failed on many nodes, if those have begun to recover. A restart forgets it. */
  readonly outageEndedAtMs?: number | undefined;
}

export interface NodeView {
  readonly name: string;
  /** When this machine first showed in the input. */
  readonly firstSeenAtMs: number;
  /** When its Node was created, if known. */
  readonly bornAtMs: number | undefined;
  /** The newest whole Node object, and its time. */
  readonly facts: NodeFacts | undefined;
  readonly factsAtMs: number | undefined;
  /** When all of its pods were last read from the API server. */
  readonly podsListedAtMs: number | undefined;
  /** It is being removed, or its kubelet has announced a shutdown. */
  readonly isDeparting: boolean;
  /** Snapshots show its kubelet at work since then, and the audit log does not. A lost record or two is not `isSure`. */
  readonly unlogged: { readonly sinceMs: number; readonly isSure: boolean } | undefined;
  /** The newest run of status writes that the API server refused. */
  readonly refusals:
    | { readonly fromMs: number; readonly atMs: number; readonly code: number; readonly message?: string | undefined }
    | undefined;
  /** The API server's calls to its kubelet, for logs or exec, from the first that failed. */
  readonly kubeletCalls: readonly KubeletCall[];
  readonly version: string | undefined;
  /** The last few sets of allocatable device counts. */
  readonly devices: readonly DeviceCounts[];
  /** When its Node last showed no start-up taint. */
  readonly startedUpAtMs: number | undefined;
  readonly lease: LeaseView;
  /** Missing when the input never states it: a quiet heartbeat carries no status values. */
  readonly ready: Transition | undefined;
  readonly reports: readonly Report[];
  /** The usual gap before a periodic report, once one has been seen. */
  readonly reportPeriodMs: number | undefined;
  readonly restarts: readonly Restart[];
  /** Its pods, with those that went in the last half hour. */
  readonly pods: readonly PodView[];
  /**
   * The same, until there are hundreds. From then on, the oldest and newest in each state stand for the rest. A rule
   * runs at every change of a pod, so it should look for pods here, and count them in `pods` only to word a finding.
   */
  readonly notablePods: readonly PodView[];
  /** The newest binding or deletion that the kubelet has answered. */
  readonly answeredAskMs: number;
  /** The condition's recent changes of status. */
  history(type: ConditionType): readonly Transition[];
}

/** Ready by the kubelet's word: our own Ready=False does not count, and an unknown state is taken for True. */
export function claimsReady(ready: Transition | undefined): boolean {
  return !ready || ready.status === 'True' || ready.reason === FENCE_REASON;
}
