import { isTerminal } from '../../model/kube.js';
import type { ListedPod, ObservationOf, PodObservation } from '../../model/observation.js';
import { type ContainerFacts, PASSED, RESTART_CALM_MS } from '../../model/pod-facts.js';
import type { PodRecord } from '../../model/record.js';
import { DAY_MS } from '../../model/time.js';
import { cover, later, latest } from './lattice.js';

export function newPodRecord(key: string): PodRecord {
  return {
    key,
    seenAtMs: 0,
    node: undefined,
    earlierNode: undefined,
    created: undefined,
    boundAtMs: undefined,
    pinnedAtMs: undefined,
    boundUid: undefined,
    acceptedUid: undefined,
    touched: undefined,
    reportedAtMs: undefined,
    acceptedAtMs: undefined,
    runningAtMs: undefined,
    sandboxAtMs: undefined,
    waiting: undefined,
    owner: undefined,
    uses: undefined,
    exited: undefined,
    exitSpans: undefined,
    pullError: undefined,
    event: undefined,
    eventsReadAtMs: undefined,
    warning: undefined,
    finalizersAtMs: undefined,
    ended: undefined,
    ready: undefined,
    containersReady: undefined,
    deleted: undefined,
    finishedAtMs: undefined,
    goneAtMs: undefined,
    stagesAtMs: undefined,
    failuresAtMs: undefined,
    listed: undefined,
  };
}

function mergeContainersReady(record: PodRecord, atMs: number, value: boolean | undefined): void {
  if (value !== undefined) record.containersReady = latest(record.containersReady, { atMs, value });
}

/** Keeps the two nodes that were named last. */
function mergeNode(record: PodRecord, atMs: number, value: string): void {
  const [held, named] = [record.node, { atMs, value }];
  record.node = latest(held, named);
  if (!held || held.value === value) return;
  record.earlierNode = record.node === named ? held : latest(record.earlierNode, named);
}

function mergeContainerFacts(record: PodRecord, atMs: number, { restarts, lastExit, pullError }: ContainerFacts): void {
  if (pullError) record.pullError = latest(record.pullError, { atMs, value: pullError });
  if (restarts || lastExit) record.exited = latest(record.exited, { atMs, restarts, lastExit });
  if (lastExit?.atMs === undefined) return;
  record.exitSpans ??= [];
  cover(record.exitSpans, Math.min(lastExit.atMs, atMs), RESTART_CALM_MS, DAY_MS);
}

/** What several kinds of observation may show. */
function mergeFacts(
  record: PodRecord,
  atMs: number,
  {
    sandbox,
    waiting,
    owner,
    uses,
    finalizers,
  }: Pick<ListedPod, 'sandbox' | 'waiting' | 'owner' | 'uses' | 'finalizers'>,
): void {
  if (sandbox) record.sandboxAtMs = later(record.sandboxAtMs, atMs);
  if (waiting !== undefined) record.waiting = latest(record.waiting, { atMs, value: waiting });
  if (owner) record.owner = latest(record.owner, { atMs, ...owner });
  if (uses) record.uses = latest(record.uses, { atMs, value: uses });
  if (finalizers) record.finalizersAtMs = later(record.finalizersAtMs, atMs);
}

export function mergeIntoPod(record: PodRecord, seen: PodObservation | ObservationOf<'write-refused'>): void {
  const { atMs } = seen;
  if (seen.kind === 'pod-touched' || seen.kind === 'write-refused') {
    // It says neither that the pod still exists nor where it is.
    record.touched = latest(record.touched, { atMs, node: seen.node, read: 'read' in seen && seen.read === true });
    return;
  }
  if (seen.kind === 'pod-warning') {
    record.event = latest(record.event, { atMs, reason: seen.reason, message: seen.message });
    return;
  }
  if (seen.kind === 'pod-events') {
    record.eventsReadAtMs = later(record.eventsReadAtMs, atMs);
    if (seen.warning) record.warning = latest(record.warning, { atMs, ...seen.warning });
    mergeFacts(record, atMs, seen);
    return;
  }
  record.seenAtMs = later(record.seenAtMs, atMs);
  if (seen.kind !== 'pod-created' && seen.node) mergeNode(record, atMs, seen.node);
  switch (seen.kind) {
    case 'pod-created':
      record.created = latest(record.created, { atMs, graceMs: seen.graceMs });
      mergeFacts(record, atMs, seen);
      break;
    case 'pod-bound':
      record.boundAtMs = later(record.boundAtMs, atMs);
      if (seen.pinned) record.pinnedAtMs = later(record.pinnedAtMs, atMs);
      if (seen.uid) record.boundUid = latest(record.boundUid, { atMs, value: seen.uid });
      break;
    case 'pod-reported': {
      const { phase, reason, ready } = seen;
      record.reportedAtMs = later(record.reportedAtMs, atMs);
      if (seen.first) record.acceptedAtMs = later(record.acceptedAtMs, atMs);
      if (seen.uid) record.acceptedUid = latest(record.acceptedUid, { atMs, value: seen.uid });
      if (phase === 'Running') record.runningAtMs = later(record.runningAtMs, atMs);
      if (phase && isTerminal(phase)) record.ended = latest(record.ended, { atMs, phase, reason });
      if (ready !== undefined) record.ready = latest(record.ready, { atMs, value: ready, by: 'kubelet' });
      mergeFacts(record, atMs, seen);
      mergeContainerFacts(record, atMs, seen);
      mergeContainersReady(record, atMs, seen.containersReady);
      break;
    }
    case 'pod-marked':
      record.ready = latest(record.ready, { atMs, value: seen.ready, by: 'other' });
      mergeContainersReady(record, atMs, seen.containersReady);
      break;
    case 'pod-deleted': {
      const { sinceMs = atMs, graceMs, terminal = false } = seen;
      record.deleted = latest(record.deleted, { atMs, sinceMs, graceMs, terminal });
      mergeFacts(record, atMs, seen);
      break;
    }
    case 'pod-gone':
      record.goneAtMs = later(record.goneAtMs, atMs);
      if (seen.byKubelet) record.finishedAtMs = later(record.finishedAtMs, atMs);
  }
}

export function mergeListedPod(record: PodRecord, node: string, atMs: number, pod: ListedPod): void {
  const { phase, acknowledged, ready, deleting = false, waiting = '', unreadySinceMs, graceEndsAtMs } = pod;
  record.seenAtMs = later(record.seenAtMs, atMs);
  mergeNode(record, atMs, node);
  if (pod.boundAtMs !== undefined) record.boundAtMs = later(record.boundAtMs, Math.min(pod.boundAtMs, atMs));
  if (pod.pinned) record.pinnedAtMs = later(record.pinnedAtMs, Math.min(pod.boundAtMs ?? atMs, atMs));
  const listed = { atMs, phase, acknowledged, ready, deleting, unreadySinceMs, graceEndsAtMs };
  record.listed = latest(record.listed, {
    ...listed,
    graceMs: pod.graceMs,
    marked: pod.marked,
    failure: pod.failure,
    containers: pod.containers,
  });
  const stage = Number(acknowledged) + Number(phase !== 'Pending');
  record.stagesAtMs ??= [null, null, null];
  record.stagesAtMs[stage] = Math.min(record.stagesAtMs[stage] ?? atMs, atMs);
  for (const [name, result] of pod.containers ? Object.entries(pod.containers) : []) {
    if (result === PASSED) continue;
    record.failuresAtMs ??= {};
    record.failuresAtMs[name] = Math.min(record.failuresAtMs[name] ?? atMs, atMs);
  }
  mergeContainerFacts(record, atMs, pod);
  mergeFacts(record, atMs, { ...pod, waiting });
  mergeContainersReady(record, atMs, pod.containersReady);
}
