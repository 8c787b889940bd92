import type { z } from 'zod';
import type { ActionRequest } from '../model/action.js';
import type { KubeNode, KubePod } from '../model/kube.js';
import type { NodeFacts } from '../model/node-facts.js';
import { readNodeFacts } from '../model/node-facts.js';
import type { Observation } from '../model/observation.js';
import { type Clock, type Cluster, ClusterError, type Owners, type Resource } from '../model/ports.js';
import { retryCall } from '../model/retry.js';
import type { Settings } from '../model/settings/settings.js';
import { peerOf } from '../model/task.js';
import { NEVER, parseTime, secondsToMs } from '../model/time.js';
import { sourceOptionsOf } from '../sources/options.js';
import { observeNode, observePods } from '../sources/snapshot.js';

/** The live cluster no longer justifies the action. */
export class Refused extends Error {}

export interface ExecutorPorts {
  readonly cluster: Cluster;
  readonly clock: Clock;
  readonly owners?: Owners | undefined;
}

/** One request's dealings with its node. Whatever it reads or writes becomes an observation. */
export class ActionContext {
  readonly request: ActionRequest;
  /** The request's node, or the peer that it is compared with. */
  readonly node: string;
  readonly cluster: Cluster;
  readonly clock: Clock;
  readonly owners: Owners | undefined;
  readonly settings: Settings;
  readonly observations: Observation[] = [];
  readonly #retries: boolean;
  #stampMs = NEVER;

  constructor(request: ActionRequest, { cluster, clock, owners }: ExecutorPorts, settings: Settings, retries: boolean) {
    this.request = request;
    this.node = peerOf(request.task) ?? request.node;
    this.cluster = cluster;
    this.clock = clock;
    this.owners = owners;
    this.settings = settings;
    this.#retries = retries;
  }

  /** Never the same twice, so that the last thing seen is also the newest. */
  stamp(): number {
    this.#stampMs = Math.max(this.clock.nowMs(), this.#stampMs + 1);
    return this.#stampMs;
  }

  factsOf(node: KubeNode): NodeFacts {
    return readNodeFacts(node, sourceOptionsOf(this.settings));
  }

  saw(node: KubeNode, atMs = this.stamp()): KubeNode {
    this.observations.push(...observeNode(node, atMs, sourceOptionsOf(this.settings)));
    return node;
  }

  sawPods(pods: readonly KubePod[], complete: boolean, atMs = this.stamp()): void {
    this.observations.push(...observePods(this.node, pods, atMs, complete));
  }

  /** For a call that is safe to repeat. */
  call<T>(send: () => Promise<T>): Promise<T> {
    if (!this.#retries) return send();
    return retryCall(this.clock, send, () => this.observations.push({ kind: 'retried', atMs: this.stamp() }));
  }

  async readNode(): Promise<KubeNode> {
    const atMs = this.stamp();
    const node = await this.call(() => this.cluster.readNode(this.node));
    if (node) return this.saw(node, atMs);
    this.observations.push({ kind: 'node-gone', atMs, node: this.node, read: true });
    throw new Refused('the node no longer exists');
  }

  /** For a new action: it must be the machine that was judged, and still ours to act on. */
  async readTarget(): Promise<KubeNode> {
    const node = await this.readNode();
    const { uid, optedOut } = this.factsOf(node);
    const { nodeUid = uid } = this.request;
    if (this.node === this.request.node && uid !== nodeUid) throw new Refused('another node has taken its name');
    if (optedOut) throw new Refused('the node has opted out');
    return node;
  }

  async listPods(): Promise<KubePod[]> {
    const atMs = this.stamp();
    const pods = await this.call(() => this.cluster.listPods(this.node));
    this.sawPods(pods, true, atMs);
    return pods;
  }

  /** When the kubelet last renewed its lease. */
  async readRenewalMs(): Promise<number> {
    const lease = await this.call(() => this.cluster.readLease(this.node));
    // `renewTime` is on the node's clock. The times of the managed fields are on the API server's.
    const writtenMs = (lease?.metadata.managedFields ?? []).map(({ time }) => parseTime(time) ?? NEVER);
    const atMs = Math.max(NEVER, ...writtenMs);
    if (atMs === NEVER) return parseTime(lease?.spec?.renewTime) ?? NEVER;
    this.observations.push({ kind: 'lease-read', atMs, node: this.node });
    return atMs;
  }

  async isLeaseLive(withinMs = secondsToMs(this.settings.leaseTimeoutSeconds)): Promise<boolean> {
    const renewedAtMs = await this.readRenewalMs();
    return this.clock.nowMs() - renewedAtMs <= withinMs;
  }

  /** A list that a check rests on. Without the right it fails, and the status names the right and its `effect`. */
  async listRequired<T>(
    resource: Resource,
    schema: z.ZodType<T>,
    effect: string,
    query?: Readonly<Record<string, string>>,
  ): Promise<T[]> {
    const permission = `list ${resource.plural}`;
    try {
      const found = await this.call(() => this.cluster.resources.list(resource, schema, query));
      this.observations.push({ kind: 'permission', atMs: this.stamp(), permission });
      return found;
    } catch (error) {
      if (!(error instanceof ClusterError) || error.kind !== 'refused') throw error;
      this.observations.push({ kind: 'permission', atMs: this.stamp(), permission, effect });
      throw new ClusterError('refused', `nodeproof may not ${permission}. Apply the output of nodeproof rbac again`);
    }
  }

  /** Call just before a write that is not an undo. */
  requireUnexpired(): void {
    if (this.clock.nowMs() > this.request.expiresAtMs) throw new Refused('the request was too old when its turn came');
  }
}
