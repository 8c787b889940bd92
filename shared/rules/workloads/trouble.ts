import { RESTART_CALM_MS } from '../../model/pod-facts.js';
import { MINUTE_MS, NEVER, SECOND_MS } from '../../model/time.js';
import type { PodView } from '../../model/view.js';

// How one pod fails, by its own status and Events. Whose fault that is takes a comparison.

/**
 * `rejected` by the kubelet, and `failed` after it ran, are of pods that have ended. `stuck` has got nowhere and says
 * nothing, as in a slow pull. `create` has its image and no container.
 */
export type Symptom = 'rejected' | 'pull' | 'mount' | 'stuck' | 'create' | 'crash' | 'unready' | 'failed';

export interface Trouble {
  readonly pod: PodView;
  readonly symptom: Symptom;
  readonly sinceMs: number;
  /** The kubelet's word for it, such as `ImagePullBackOff`. */
  readonly reason: string | undefined;
}

/** Under pressure or in a shutdown the node's conditions tell the truth, and its taints keep pods away. */
const HONEST_REASONS = /^(?:Evicted|NodeShutdown|Shutdown|Terminated|Preempting)$/;
const STARTING = /^(?:ContainerCreating|PodInitializing)$/;
const PULLING = /Pull|Registry|Signature|ImageInspect/;
/** No node could pull these. One that runs them has them in its cache. */
const NO_SUCH_IMAGE = /InvalidImageName|ErrImageNeverPull|not found|manifest unknown/i;
const SANDBOX_EVENTS = /^(?:FailedCreatePod|NetworkNotReady)/;
const VOLUME_EVENTS = /^Failed(?:Mount|MapVolume|AttachVolume)$/;
/** Another node holds the volume, or there is nothing to mount. */
const NOT_THE_NODES =
  /Multi-Attach|already (?:exclusively )?attached|VolumeInUse|(?:secret|configmap)s? "[^"]*" not found/i;
/** The kubelet says this of any volume that it has waited for, whatever the cause. */
const VOLUME_TIMEOUT = /^Unable to attach or mount/;
/** The kubelet waits 10 s before a restart, and twice as long each time, up to this. */
export const LONGEST_BACK_OFF_MS = 5 * MINUTE_MS;
const LOOPING_RESTARTS = 3;
/** A pod that fails this soon after its start, or its node's, has not got going. */
export const STARTING_MS = 5 * MINUTE_MS;
/** A container with no readiness probe is Ready until it first crashes. */
export const PROVEN_AFTER_MS = MINUTE_MS;

export function findTrouble(pod: PodView, nowMs: number): Trouble | undefined {
  const { ended, ready, lastExit, waitingReason: reason, unreadySinceMs, boundAtMs = NEVER } = pod;
  if (pod.isProbe || (ready?.value && !lastExit)) return undefined;
  if (ended) return findFailure(pod, ended);
  if (pod.deleted || pod.goneAtMs !== undefined || pod.writtenAtMs === undefined) return undefined;
  const crash = findCrashLoop(pod, nowMs);
  if (crash) return crash;
  // The node controller marks a pod whose containers are ready, as far as anyone knows.
  if (unreadySinceMs === undefined || (ready?.by === 'other' && pod.containersReady !== false)) return undefined;
  const sinceMs = Math.max(unreadySinceMs, boundAtMs);
  if (!reason) {
    const ranAtMs = findRunMs(pod);
    const isPending = pod.startedAtMs === undefined && pod.acceptedAtMs !== undefined;
    return isPending ? undefined : { pod, symptom: 'unready', sinceMs: Math.max(sinceMs, ranAtMs), reason };
  }
  if (STARTING.test(reason)) {
    const symptom = explainWait(pod);
    return symptom && { pod, symptom, sinceMs, reason };
  }
  const pullError = pod.waitingMessage ?? (PULLING.test(reason) ? pod.event?.message : '');
  if (NO_SUCH_IMAGE.test(`${reason} ${pullError}`)) return undefined;
  const symptom = reason === 'CrashLoopBackOff' ? 'crash' : PULLING.test(reason) ? 'pull' : 'create';
  return { pod, symptom, sinceMs, reason };
}

/** Only the log shows when a pod began to run. For an older pod, `startedAtMs` is just the time of the newest read. */
function findRunMs({ reportedAtMs, startedAtMs = NEVER, listedAtMs }: PodView): number {
  return reportedAtMs === undefined || startedAtMs === listedAtMs ? NEVER : startedAtMs;
}

function findFailure(pod: PodView, { phase, atMs, reason }: NonNullable<PodView['ended']>): Trouble | undefined {
  // A pod that is deleted ends as Failed too, and so does one whose containers were lost in a reboot.
  const wasStopped = (pod.deleted?.atMs ?? Infinity) <= atMs || pod.lastExit?.reason.includes('Unknown');
  if (phase !== 'Failed' || wasStopped || HONEST_REASONS.test(reason ?? '')) return undefined;
  if (!reason || (pod.startedAtMs ?? atMs) < atMs)
    return { pod, symptom: 'failed', sinceMs: atMs, reason: reason ?? pod.lastExit?.reason };
  // A pod that names its node itself says nothing of where the scheduler sends pods.
  return pod.isPinned ? undefined : { pod, symptom: 'rejected', sinceMs: atMs, reason };
}

/** A container in a crash loop may be Ready for a while after each restart, so its exits date the trouble. */
function findCrashLoop(pod: PodView, nowMs: number): Trouble | undefined {
  const { restarts, lastExit, waitingReason, boundAtMs = NEVER, unreadySinceMs = Infinity } = pod;
  const { restartingSinceMs = Infinity, ready } = pod;
  const exitedAtMs = lastExit?.atMs ?? NEVER;
  if (restarts < LOOPING_RESTARTS || nowMs - exitedAtMs > RESTART_CALM_MS) return undefined;
  const crash = { pod, symptom: 'crash', reason: waitingReason ?? lastExit?.reason } as const;
  if (restartingSinceMs < exitedAtMs)
    return ready?.value && nowMs - exitedAtMs > LONGEST_BACK_OFF_MS
      ? undefined
      : { ...crash, sinceMs: Math.min(restartingSinceMs, unreadySinceMs) };
  // One look shows only the last exit, and a count of restarts that goes back to the pod's start.
  if (exitedAtMs - boundAtMs <= restarts * LONGEST_BACK_OFF_MS && !ready?.value)
    return { ...crash, sinceMs: boundAtMs };
  const backedOffMs = Math.min(10 * SECOND_MS * (2 ** restarts - 1), LONGEST_BACK_OFF_MS);
  return waitingReason === 'CrashLoopBackOff'
    ? { ...crash, sinceMs: Math.min(exitedAtMs - backedOffMs, unreadySinceMs) }
    : undefined;
}

/** Nothing for a wait that has a rule of its own, is the pod's own doing, or may be for a volume that is held. */
function explainWait(pod: PodView): Symptom | undefined {
  const { event, warning, earlierNode, sandboxAtMs } = pod;
  const { reason = '', message = '' } = event ?? {};
  if (SANDBOX_EVENTS.test(reason) || (warning && !warning.ofNode) || NOT_THE_NODES.test(message)) return undefined;
  // Its volumes are mounted, so it waits for a pull or for an init container.
  if (sandboxAtMs !== undefined) return 'stuck';
  if (VOLUME_EVENTS.test(reason) && !VOLUME_TIMEOUT.test(message)) return 'mount';
  return mayAwaitVolume(pod) && earlierNode !== undefined ? undefined : 'stuck';
}

/** Volumes are mounted before the sandbox is made. */
export function mayAwaitVolume({ uses, sandboxAtMs }: PodView): boolean {
  return sandboxAtMs === undefined && uses.includes('volume:claim');
}

/** Whether it had got past its start before it failed. */
export function hasWorkedHere({ pod, symptom, sinceMs }: Trouble): boolean {
  const { boundAtMs = NEVER } = pod;
  // A container with no readiness probe may run for minutes before it gives up on a dependency.
  if (symptom === 'crash') return sinceMs - boundAtMs > STARTING_MS;
  // A pod that began to run much later has been started again, as after a reboot.
  const ranAtMs = Math.min(findRunMs(pod), boundAtMs + 3 * STARTING_MS);
  return symptom === 'unready' && sinceMs - Math.max(boundAtMs, ranAtMs) > PROVEN_AFTER_MS;
}

/** Pods with no owner are one workload if they have the same images. */
export function nameWorkload({ key, workload, uses }: PodView): string {
  const images = uses.find((one) => one.startsWith('images:'));
  return workload?.key ?? (images ? `${key.slice(0, key.indexOf('/'))}/${images}` : key);
}
