import { isTerminal } from '../../model/kube.js';
import { isProbeKey, readTestName } from '../../model/marks.js';
import type { ClusterRecord, NodeRecord, PodRecord } from '../../model/record.js';
import { CLOCK_SLACK_MS, MINUTE_MS, NEVER } from '../../model/time.js';
import type { PodView } from '../../model/view.js';
import { workloadOf } from '../../model/workload.js';

/** No API server's clock is taken to be further off than this. */
const MAX_SKEW_MS = 15 * MINUTE_MS;
const NO_USES: readonly string[] = [];

/** The kubelet's first status, if the log dates it before the binding that it answers. */
function earlyAnswerMs(pod: PodRecord): number | undefined {
  const { acceptedAtMs = NEVER, boundAtMs = NEVER } = pod;
  if (acceptedAtMs === NEVER || acceptedAtMs >= boundAtMs - CLOCK_SLACK_MS || acceptedAtMs < boundAtMs - MAX_SKEW_MS)
    return undefined;
  const [bound, accepted] = [pod.boundUid, pod.acceptedUid];
  if (bound?.atMs === boundAtMs && accepted?.atMs === acceptedAtMs)
    return bound.value === accepted.value ? acceptedAtMs : undefined;
  // Without UIDs, it is the same pod unless one of this name was seen to go, or the API server says otherwise.
  const hasEnded = [pod.goneAtMs, pod.deleted?.atMs].some((atMs = NEVER) => atMs >= acceptedAtMs && atMs <= boundAtMs);
  return hasEnded || (pod.listed?.acknowledged === false && pod.listed.atMs > boundAtMs) ? undefined : acceptedAtMs;
}

/** Whatever is older than this was about an earlier pod of the same name, as a StatefulSet makes. */
function lifeStartMs(pod: PodRecord): number {
  const { goneAtMs, listed } = pod;
  const madeAtMs = earlyAnswerMs(pod) ?? Math.max(pod.created?.atMs ?? NEVER, pod.boundAtMs ?? NEVER);
  // A kubelet's answer can be logged a moment before the binding that it answers.
  const startMs = madeAtMs - CLOCK_SLACK_MS;
  if (goneAtMs === undefined) return startMs;
  // The server that logged the kubelet's answer may be ahead of the one that saw the pod go.
  const isSamePod = isProbeKey(pod.key) || (pod.acceptedUid && pod.acceptedUid.value === pod.boundUid?.value);
  const acceptedAtMs = isSamePod ? NEVER : (pod.acceptedAtMs ?? NEVER);
  const livedAtMs = Math.max(acceptedAtMs, listed && !listed.deleting ? listed.atMs : NEVER);
  return madeAtMs > goneAtMs || livedAtMs > goneAtMs + CLOCK_SLACK_MS ? Math.max(startMs, goneAtMs + 1) : startMs;
}

function from(startMs: number, atMs: number | undefined): number | undefined {
  return atMs !== undefined && atMs >= startMs ? atMs : undefined;
}

function within<T extends { readonly atMs: number }>(startMs: number, value: T | undefined): T | undefined {
  return value && value.atMs >= startMs ? value : undefined;
}

function earlier(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || (b !== undefined && b < a) ? b : a;
}

/** When it went, or when a full list of the node's pods no longer had it. */
export function podGoneAtMs(pod: PodRecord, node: NodeRecord | undefined): number | undefined {
  return from(lifeStartMs(pod), pod.goneAtMs) ?? from(pod.seenAtMs + CLOCK_SLACK_MS, node?.podsListedAtMs);
}

function readinessOf(logged: PodRecord['ready'], listed: PodRecord['listed']): PodView['ready'] {
  if (listed && (!logged || (listed.atMs > logged.atMs && listed.ready !== logged.value))) {
    const { atMs, ready, marked, unreadySinceMs = atMs } = listed;
    // The node controller's clock is the control plane's.
    return marked
      ? { atMs: Math.min(unreadySinceMs, atMs), value: ready, by: 'other' }
      : { atMs, value: ready, by: 'list' };
  }
  return logged?.value === undefined ? undefined : { atMs: logged.atMs, value: logged.value, by: logged.by };
}

function findUnreadySinceMs(ready: PodView['ready'], listed: PodRecord['listed']): number | undefined {
  if (ready?.value !== false) return undefined;
  if (ready.by !== 'list') return ready.atMs;
  // A time that is still to come shows only that its writer's clock is ahead.
  return (listed?.unreadySinceMs ?? Infinity) <= ready.atMs ? listed?.unreadySinceMs : undefined;
}

/** A time on the node's clock counts only between the pod's binding and the list that showed it. */
function boundBy(pod: PodRecord, listedAtMs: number, clockMs = listedAtMs): number {
  return Math.min(listedAtMs, Math.max(pod.boundAtMs ?? NEVER, clockMs));
}

function listedEndOf(pod: PodRecord, listed: PodRecord['listed']): PodView['ended'] {
  if (!listed || !isTerminal(listed.phase)) return undefined;
  const { atMs, phase, failure, deleting } = listed;
  return failure && !deleting
    ? { atMs: boundBy(pod, atMs, failure.endedAtMs), phase, reason: failure.reason }
    : { atMs, phase };
}

function findProgressMs({ stagesAtMs }: PodRecord, startMs: number): number | undefined {
  let [stages, lastMs] = [0, NEVER];
  for (const atMs of stagesAtMs ?? []) if (atMs !== null && atMs >= startMs) [stages, lastMs] = [stages + 1, atMs];
  return stages > 1 ? lastMs : undefined;
}

function deletionOf(pod: PodRecord, startMs: number, listed: PodRecord['listed']): PodView['deleted'] {
  const logged = within(startMs, pod.deleted);
  if (!logged) return listed?.deleting ? { atMs: listed.atMs, graceMs: undefined } : undefined;
  if (listed && !listed.deleting && listed.atMs > logged.atMs + CLOCK_SLACK_MS) return undefined;
  return { atMs: logged.sinceMs, graceMs: logged.graceMs ?? pod.created?.graceMs };
}

/** Whether the present pod of this name is on the present machine of that name. */
export function isOnNode(pod: PodRecord, node: NodeRecord): boolean {
  return pod.node !== undefined && pod.node.atMs >= Math.max(lifeStartMs(pod), node.bornAtMs ?? NEVER);
}

export function podViewOf(pod: PodRecord, node: NodeRecord, cluster: ClusterRecord): PodView | undefined {
  if (!isOnNode(pod, node)) return undefined;
  const startMs = Math.max(lifeStartMs(pod), node.bornAtMs ?? NEVER);
  const listed = within(startMs, pod.listed);
  const loggedEnd = within(startMs, pod.ended);
  const ended = loggedEnd ?? listedEndOf(pod, listed);
  const listedRunMs = listed?.failure && !loggedEnd ? boundBy(pod, listed.atMs, listed.failure.ranAtMs) : undefined;
  const acceptedAtMs = from(startMs, pod.acceptedAtMs);
  const reportedAtMs = from(startMs, pod.reportedAtMs);
  const finishedAtMs = from(startMs, pod.finishedAtMs);
  const deletion = within(startMs, pod.deleted);
  const startedAtMs =
    earlier(from(startMs, pod.runningAtMs) ?? listedRunMs, ended?.atMs) ??
    (listed && listed.phase !== 'Pending' ? listed.atMs : undefined) ??
    (deletion?.terminal ? deletion.atMs : undefined);
  const heardAtMs = earlier(earlier(acceptedAtMs, reportedAtMs), earlier(startedAtMs, finishedAtMs));
  const writtenAtMs = earlier(heardAtMs, listed?.acknowledged ? listed.atMs : undefined);
  const touchedAtMs = (pod.touched?.node ?? node.name) === node.name ? from(startMs, pod.touched?.atMs) : undefined;
  const earlyMs = earlyAnswerMs(pod);
  const boundAtMs = from(startMs, earlyMs ?? pod.boundAtMs);
  const test = readTestName(pod.key);
  const isProbe = test !== undefined;
  const ranAtMs = from(startMs, pod.runningAtMs) ?? (listed?.phase === 'Running' ? listed.atMs : undefined);
  const ready = readinessOf(within(startMs, pod.ready), listed);
  const waitingReason = within(startMs, pod.waiting)?.value || undefined;
  const exited = within(startMs, pod.exited);
  const exitsFromMs = exited && pod.exitSpans?.at(-1)?.[0];
  // A list arrives in parts, so a pod that was in one list is missed only once the list after the next has begun.
  const pendingListMs = cluster.pendingLists[cluster.pendingLists.length - (listed ? 2 : 1)]?.atMs ?? NEVER;
  return {
    key: pod.key,
    isProbe,
    test,
    // The next pod of a name has the same owner, and the log shows it before the binding.
    owner: pod.owner,
    workload: workloadOf(pod.key, pod.owner),
    uses: pod.uses?.value ?? NO_USES,
    earlierNode: pod.earlierNode?.value,
    boundAtMs,
    isPinned: from(startMs, pod.pinnedAtMs) !== undefined,
    answeredEarlyMs: earlyMs === undefined ? undefined : (pod.boundAtMs ?? earlyMs) - earlyMs,
    acknowledgedAtMs: earlier(writtenAtMs, touchedAtMs),
    writtenAtMs,
    touchedAtMs,
    isTouchRead: touchedAtMs !== undefined && pod.touched?.read === true,
    listedAtMs: listed?.atMs,
    containers: listed?.containers,
    newestFailureAtMs: pod.failuresAtMs && from(startMs, Math.max(...Object.values(pod.failuresAtMs))),
    isPastPending:
      !isProbe && pendingListMs > Math.max(listed?.atMs ?? NEVER, (boundAtMs ?? pod.seenAtMs) + CLOCK_SLACK_MS),
    acceptedAtMs,
    progressedAtMs: findProgressMs(pod, startMs),
    reportedAtMs,
    sandboxAtMs: earlier(from(startMs, pod.sandboxAtMs), ranAtMs),
    waitingReason,
    waitingMessage: waitingReason?.includes('ImagePull') ? within(startMs, pod.pullError)?.value : undefined,
    restarts: exited?.restarts ?? 0,
    lastExit: exited?.lastExit,
    restartingSinceMs: exitsFromMs === undefined ? undefined : Math.max(exitsFromMs, startMs),
    event: within(startMs, pod.event),
    eventsReadAtMs: from(startMs, pod.eventsReadAtMs),
    warning: within(startMs, pod.warning),
    startedAtMs,
    ended,
    ready,
    unreadySinceMs: findUnreadySinceMs(ready, listed),
    hasFinalizers: from(listed?.deleting ? listed.atMs : startMs, pod.finalizersAtMs) !== undefined,
    graceEndsAtMs: listed?.graceEndsAtMs,
    graceMs: listed?.graceMs,
    containersReady: within(startMs, pod.containersReady)?.value,
    // A pod that had already ended leaves the kubelet nothing to stop, so no grace period binds it.
    deleted: deletion?.terminal ? { atMs: deletion.sinceMs, graceMs: undefined } : deletionOf(pod, startMs, listed),
    finishedAtMs,
    goneAtMs: podGoneAtMs(pod, node),
  };
}

/** The time of the newest request about this pod that the kubelet has answered. */
export function answeredAskMsOf(pod: PodView): number {
  // A kubelet that has lost its pod watch still reports on the pods it knows, so only finishing answers a deletion.
  if (pod.deleted && pod.finishedAtMs !== undefined) return Math.min(pod.deleted.atMs, pod.finishedAtMs);
  return pod.acknowledgedAtMs === undefined ? NEVER : (pod.boundAtMs ?? NEVER);
}
