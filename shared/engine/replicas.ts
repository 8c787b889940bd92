import type { PodRecord, ReplicaRecord } from '../model/record.js';
import type { Sibling } from '../model/rule.js';
import { compareText } from '../model/text.js';
import { MINUTE_MS } from '../model/time.js';
import { isHealthyPod, type NodeReplicas, type PodView, type Replicas } from '../model/view.js';
import { countHealthy, type HealthyReplicas, listReplicaGroups, workloadOf } from '../model/workload.js';
import { findTrouble } from '../rules/workloads/trouble.js';
import { latest } from './merge/lattice.js';

/** The stream repeats a summary every 10 minutes, for as long as a pod of the group is in trouble. */
const SUMMARY_LIFE_MS = 25 * MINUTE_MS;
/** The steps in which a count grows old. */
const STEP_MS = 10_000;
/** A group that fails on this many nodes has an outage of its own, which ends as they fall to this share. */
const OUTAGE = { nodes: 3, endsAtShare: 0.8 };
const NO_REPLICAS: Replicas = { by: 'workload', nodes: [], moreHealthy: 0 };

interface Family {
  readonly records: Set<PodRecord>;
  views?: readonly Sibling[] | undefined;
  counted?: { readonly atMs: number; readonly replicas: Replicas } | undefined;
}

interface Lookups {
  readonly pods: ReadonlyMap<string, PodRecord>;
  view(record: PodRecord): Sibling | undefined;
  findFacts(node: string): NodeReplicas['facts'];
}

function buildOwnerKey({ key, owner }: Pick<PodView, 'key'> & Partial<Pick<PodView, 'owner'>>): string | undefined {
  return owner && `${key.slice(0, key.indexOf('/'))}/${owner.kind}/${owner.name}`;
}

function listFamilies(record: PodRecord): (string | undefined)[] {
  return [buildOwnerKey(record), ...listReplicaGroups(workloadOf(record.key, record.owner), record.uses?.value)];
}

/**
 * Pods by their owner, workload and images, and the summaries of those that the stream left out. Few runs ever ask,
 * so the index is built when one does, and kept up until old records are dropped.
 */
export class ReplicaIndex {
  readonly summaries = new Map<string, ReplicaRecord>();
  readonly #lookups: Lookups;
  /** By group: the most nodes on which it has failed lately, and when it last failed on nearly as many. */
  readonly #outages = new Map<string, { readonly nodes: number; readonly atMs: number }>();
  #families: Map<string, Family> | undefined;

  constructor(lookups: Lookups) {
    this.#lookups = lookups;
  }

  forgetOld(nowMs: number): void {
    this.#families = undefined;
    for (const byGroup of [this.summaries, this.#outages])
      for (const [group, { atMs }] of byGroup) if (nowMs - atMs > SUMMARY_LIFE_MS) byGroup.delete(group);
  }

  note(record: PodRecord): void {
    if (!this.#families) return;
    for (const key of listFamilies(record))
      if (key) this.#families.set(key, { records: (this.#families.get(key)?.records ?? new Set()).add(record) });
  }

  /** Gives the known pods that it bears on. */
  merge({ atMs, group, nodes, more }: ReplicaRecord): Iterable<PodRecord> {
    this.summaries.set(group, latest(this.summaries.get(group), { atMs, group, nodes, more }));
    const family = this.#find(group);
    family.counted = undefined;
    return family.records;
  }

  listSiblings(pod: PodView): readonly Sibling[] {
    const key = buildOwnerKey(pod);
    return key ? this.#listViews(key) : [];
  }

  listReplicas({ key, workload, uses }: PodView, nowMs: number): Replicas {
    const [ofWorkload, ofImages] = listReplicaGroups(workload, uses);
    const atMs = nowMs - (nowMs % STEP_MS);
    const own = ofWorkload ? this.#count(ofWorkload, 'workload', atMs) : NO_REPLICAS;
    const here = this.#lookups.pods.get(key)?.node?.value;
    return ofImages && own.nodes.every(({ node }) => node === here) ? this.#count(ofImages, 'images', atMs) : own;
  }

  #find(key: string): Family {
    if (!this.#families) {
      this.#families = new Map();
      for (const record of this.#lookups.pods.values()) this.note(record);
    }
    return this.#families.get(key) ?? { records: new Set() };
  }

  #listViews(key: string): readonly Sibling[] {
    const family = this.#find(key);
    // The next pod of a name may be of another revision.
    family.views ??= [...family.records].flatMap(
      (record) => (listFamilies(record).includes(key) && this.#lookups.view(record)) || [],
    );
    return family.views;
  }

  #followOutage(group: string, rows: readonly NodeReplicas[], atMs: number): number | undefined {
    const { length } = rows.filter(({ others }) => others.some((pod) => !pod.ended && findTrouble(pod, atMs)));
    const { nodes = 0, atMs: lastAtMs } = this.#outages.get(group) ?? {};
    if (length < OUTAGE.nodes || length <= OUTAGE.endsAtShare * nodes) return lastAtMs;
    this.#outages.set(group, { nodes: Math.max(nodes, length), atMs });
    return undefined;
  }

  #count(group: string, by: Replicas['by'], atMs: number): Replicas {
    const family = this.#find(group);
    if (family.counted?.atMs === atMs) return family.counted.replicas;
    const rows = new Map<string, HealthyReplicas & { others: PodView[] }>();
    let uncounted = 0;
    for (const { node, pod } of this.#listViews(group)) {
      const isHealthy = isHealthyPod(pod, atMs);
      const isLeaving = pod.deleted !== undefined || pod.goneAtMs !== undefined;
      // A pod that is deleted ends as Failed too.
      const hadFailed = pod.ended?.phase === 'Failed' && pod.ended.atMs < (pod.deleted?.atMs ?? Infinity);
      if (!isHealthy && isLeaving && !hadFailed) continue;
      const row = rows.get(node) ?? { node, healthy: 0, others: [] };
      rows.set(node, row);
      if (isHealthy) countHealthy(row, pod.boundAtMs);
      else row.others.push(pod);
      uncounted += Number(isHealthy);
    }
    const summary = this.summaries.get(group);
    const isCurrent = summary !== undefined && atMs - summary.atMs <= SUMMARY_LIFE_MS;
    for (const summed of isCurrent ? summary.nodes : []) {
      const { healthy = 0, others = [] } = rows.get(summed.node) ?? {};
      uncounted -= healthy;
      if (summed.healthy >= healthy) rows.set(summed.node, { ...summed, others });
    }
    const nodes = [...rows.values()]
      .sort((a, b) => compareText(a.node, b.node))
      .map((row) => ({
        ...row,
        others: row.others.sort((a, b) => compareText(a.key, b.key)),
        facts: this.#lookups.findFacts(row.node),
      }));
    // A pod that is both known and summed up counts once.
    const moreHealthy = isCurrent ? Math.max(0, summary.more - uncounted) : 0;
    const replicas = { by, nodes, moreHealthy, outageEndedAtMs: this.#followOutage(group, nodes, atMs) };
    family.counted = { atMs, replicas };
    return replicas;
  }
}
