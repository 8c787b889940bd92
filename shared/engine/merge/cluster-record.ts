import { isFromFeed, type Observation } from '../../model/observation.js';
import type { ClusterRecord } from '../../model/record.js';
import { DAY_MS, NEVER, SECOND_MS } from '../../model/time.js';
import type { Periods } from '../periods.js';
import { cover, keepNewest, later, latest } from './lattice.js';

export const KEPT_FAILURES = 16;
const KEPT_CALLS = 64;

export function newClusterRecord(): ClusterRecord {
  return {
    sparseSpans: [],
    denseSpans: [],
    renewalSpans: [],
    shown: {},
    hidden: {},
    nodeLists: [],
    pendingLists: [],
    answers: [],
    failures: [],
  };
}

export function mergeFeed(record: ClusterRecord, atMs: number, periods: Periods): void {
  if (atMs === record.watermarkMs) return;
  record.watermarkMs = later(record.watermarkMs, atMs);
  cover(record.sparseSpans, atMs, periods.sparseGapMs, periods.sparseGapMs + DAY_MS);
  cover(record.denseSpans, atMs, periods.denseGapMs, periods.denseGapMs + DAY_MS);
}

export function mergeRenewalIntoCluster(record: ClusterRecord, atMs: number, periods: Periods): void {
  mergeFeed(record, atMs, periods);
  const secondMs = atMs - (atMs % SECOND_MS);
  const { leases = NEVER } = record.shown;
  if (leases < secondMs || leases >= secondMs + SECOND_MS)
    cover(record.renewalSpans, secondMs, periods.leaseTimeoutMs / 2, DAY_MS);
  record.shown.leases = later(leases, atMs);
}

export function mergeIntoCluster(record: ClusterRecord, seen: Observation, periods: Periods): void {
  const { atMs } = seen;
  const { shown } = record;
  if (isFromFeed(seen)) mergeFeed(record, atMs, periods);
  switch (seen.kind) {
    case 'lease':
      mergeRenewalIntoCluster(record, atMs, periods);
      break;
    case 'report':
      shown['node-reports'] = later(shown['node-reports'], atMs);
      shown['node-status'] = later(shown['node-status'], atMs);
      break;
    case 'conditions':
      shown['node-status'] = later(shown['node-status'], atMs);
      break;
    case 'pod-reported':
      shown['pod-reports'] = later(shown['pod-reports'], atMs);
      shown['pod-status'] = later(shown['pod-status'], atMs);
      break;
    case 'pod-bound': {
      if (seen.read) break;
      shown.bindings = later(shown.bindings, atMs);
      const [first = seen.node, last = seen.node] = record.boundRange ?? [];
      record.boundRange = [first, last];
      if (seen.node < first) record.boundRange[0] = seen.node;
      if (seen.node > last) record.boundRange[1] = seen.node;
      break;
    }
    case 'hidden':
      record.hidden[seen.signal] = later(record.hidden[seen.signal], atMs);
      break;
    case 'leases':
      record.leasesListedAtMs = later(record.leasesListedAtMs, atMs);
      break;
    case 'nodes-listed':
      keepNewest(record.nodeLists, { atMs }, 2);
      break;
    case 'pending-listed':
      keepNewest(record.pendingLists, { atMs }, 2);
      break;
    case 'watched': {
      const { stream, problem } = seen;
      if (problem === undefined)
        record.watchedAtMs = { ...record.watchedAtMs, [stream]: later(record.watchedAtMs?.[stream], atMs) };
      else record.unwatched = { ...record.unwatched, [stream]: latest(record.unwatched?.[stream], { atMs, problem }) };
      break;
    }
    case 'write-refused':
      if (seen.pod) shown['pod-reports'] = later(shown['pod-reports'], atMs);
      break;
    case 'kubelet-called': {
      const list = seen.error ? 'failedCalls' : 'answeredCalls';
      record[list] ??= [];
      keepNewest(record[list], { atMs, podKey: seen.podKey, host: seen.host, error: seen.error }, KEPT_CALLS);
      break;
    }
    case 'reach':
      if (seen.state === 'unreachable') keepNewest(record.failures, { atMs }, KEPT_FAILURES);
      else keepNewest(record.answers, { atMs }, 2 * KEPT_FAILURES);
      if (seen.state === 'ok') record.reachedAtMs = later(record.reachedAtMs, atMs);
      else record.unreached = latest(record.unreached, { atMs, state: seen.state, detail: seen.detail });
      break;
    case 'retried':
      record.retries ??= [];
      keepNewest(record.retries, { atMs }, KEPT_FAILURES);
      break;
    case 'fault':
      record.faults ??= {};
      record.faults[seen.fault] = latest(record.faults[seen.fault], { atMs, detail: seen.detail });
      break;
    case 'permission':
      record.permissions ??= {};
      record.permissions[seen.permission] = latest(record.permissions[seen.permission], { atMs, effect: seen.effect });
      break;
    case 'clock':
      record.clock = latest(record.clock, { atMs: atMs - seen.offsetMs, offsetMs: seen.offsetMs });
      break;
    case 'pause':
      record.pause = latest(record.pause, { atMs, paused: seen.paused, by: seen.by, reason: seen.reason });
      break;
    case 'release':
      if (seen.node === undefined) record.release = latest(record.release, { atMs, by: seen.by });
      break;
    default:
  }
}
