import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExecutorPorts } from '../../actions/context.js';
import { getAction, READ_NODE } from '../../actions/index.js';
import { Engine, type EngineOptions } from '../../engine/engine.js';
import { REQUEST_LIFETIME_MS } from '../../model/action.js';
import type { FindingEvent } from '../../model/event.js';
import type { Observation } from '../../model/observation.js';
import { ClusterError } from '../../model/ports.js';
import type { Task } from '../../model/task.js';
import { MINUTE_MS, NEVER, SECOND_MS } from '../../model/time.js';
import { claimsReady, type NodeView, type PodView } from '../../model/view.js';
import { Dispatcher } from '../dispatcher.js';
import { findFailedAction } from '../executor.js';
import { findFailure } from '../schedule.js';
import { takeSnapshot } from '../snapshot.js';
import { ClusterStream } from '../stream/cluster-stream.js';

/** A kubelet renews its lease every 10 s. */
const SECOND_LOOK_MS = 12 * SECOND_MS;
/** The rules have had their say on a pod that has waited for longer. */
const NEW_POD_MS = 5 * MINUTE_MS;
const MOST_GAPS = 5;

/** The same settings with every mode at `observe`: the whole's, and each cluster's, pool's and rule's. */
function observeOnly<T>(settings: T): T {
  if (Array.isArray(settings)) return settings.map(observeOnly) as T;
  if (typeof settings !== 'object' || settings === null) return settings;
  const entries = Object.entries(settings).map(([key, value]) => {
    if (key === 'mode' && typeof value === 'string') return [key, 'observe'];
    // A custom rule's options are its own.
    return [key, key === 'ruleModes' ? {} : key === 'options' ? value : observeOnly(value)];
  });
  return Object.fromEntries(entries);
}

/** The live engine for the length of one command, with no audit log and no store. Its rules only observe. */
export class Look {
  readonly engine: Engine;
  readonly ports: ExecutorPorts;
  /** By incident, those that are open. */
  readonly findings = new Map<string, FindingEvent>();
  /** Why something could not be read. */
  readonly gaps = new Set<string>();
  observations = 0;
  onObservation: ((observation: Observation) => void) | undefined;
  readonly #dispatcher: Dispatcher;

  constructor(options: EngineOptions, ports: ExecutorPorts) {
    this.engine = new Engine({ ...options, settings: observeOnly(options.settings), auditLog: false }, 'live');
    this.#dispatcher = new Dispatcher(ports, options.settings);
    this.ports = ports;
  }

  /** Lists everything and judges it. Throws a `ClusterError` if a list cannot be had. */
  async take(): Promise<void> {
    await this.#list({ nodes: true });
    await this.#listPods();
    await this.judge();
  }

  /** One old renewal time may be a slow clock, and only a second shows whether the lease stands still. */
  async lookAgain(onWait: (nodes: number) => void): Promise<void> {
    const doubtful = this.listReadyNodes().filter(({ lease, facts }) => lease.state === 'stale' && !facts?.virtual);
    if (doubtful.length === 0) return;
    onWait(doubtful.length);
    await sleep(SECOND_LOOK_MS);
    await this.#list({ nodes: false });
    this.engine.requeue(doubtful.map(({ name }) => name));
    await this.judge();
  }

  /** Keeps what is known of the leases from going stale during a long run. */
  async #refreshLeases(): Promise<void> {
    const { record, periods } = this.engine.cluster;
    const ageMs = this.ports.clock.nowMs() - (record.leasesListedAtMs ?? 0);
    if (ageMs > periods.leaseTimeoutMs / 2) await this.#list({ nodes: false });
  }

  async #listPods(): Promise<void> {
    try {
      this.observe(await new ClusterStream(this.ports, this.engine.cluster.settings, { isOneLook: true }).look());
    } catch (error) {
      if (!(error instanceof ClusterError)) throw error;
      if (error.kind === 'refused')
        throw new ClusterError('refused', 'these credentials may not list pods in all namespaces');
      this.gaps.add(`Not checked: pods, because they could not all be listed: ${error.message}.`);
    }
  }

  async #list(what: { readonly nodes: boolean }): Promise<void> {
    const snapshot = await takeSnapshot(this.ports, this.engine.cluster.settings, { ...what, probes: false });
    const { state, detail = '' } = findFailure(snapshot) ?? {};
    if (state) throw new ClusterError(state === 'refused' ? 'refused' : 'unreachable', detail);
    this.observe(snapshot);
  }

  /** Reads one node with all of its pods, and judges again. */
  async inspect(node: string): Promise<void> {
    await this.#collect([this.request(node, READ_NODE)]);
    await this.judge();
  }

  /** Carries out a task that no rule asked for, and so that no gate has seen. */
  request(node: string, task: Task, id: string = randomUUID()): Promise<Observation[]> {
    const sinceMs = this.ports.clock.nowMs();
    const cause = { rule: 'check', why: 'someone ran `nodeproof check`', sinceMs };
    const expiresAtMs = sinceMs + REQUEST_LIFETIME_MS;
    const { name: cluster } = this.engine.cluster;
    return this.#dispatcher.dispatch({ version: 1, type: 'request', id, cluster, node, ...cause, expiresAtMs, task });
  }

  async #collect(reads: readonly Promise<Observation[]>[]): Promise<void> {
    const seen = (await Promise.all(reads)).flat();
    const failed = findFailedAction(seen);
    if (failed && this.gaps.size < MOST_GAPS) this.gaps.add(`Node ${failed.node} could not be read: ${failed.detail}`);
    this.observe(seen);
  }

  observe(observations: readonly Observation[]): void {
    this.observations += observations.length;
    for (const observation of observations) {
      this.onObservation?.(observation);
      this.engine.observe(observation);
    }
  }

  /** Runs the rules, and makes the reads that they ask for, until they ask for no more. */
  async judge(): Promise<void> {
    for (let hasRead = true; hasRead; ) {
      await this.#refreshLeases();
      const outputs = this.engine.evaluate(this.ports.clock.nowMs());
      for (const finding of outputs.filter((output) => output.type === 'finding')) {
        if (finding.state === 'firing') this.findings.set(finding.incident, finding);
        else this.findings.delete(finding.incident);
      }
      const requests = outputs
        .filter((output) => output.type === 'request')
        .filter(({ task }) => getAction(task.action).kind === 'read');
      await this.#collect(requests.map((request) => this.#dispatcher.dispatch(request)));
      // Reads that waited for these to end would otherwise wait for their timer.
      if (requests.length > 0) this.engine.resync();
      hasRead = requests.length > 0;
    }
  }

  listReadyNodes(): NodeView[] {
    return this.engine.cluster.viewNodes(this.ports.clock.nowMs()).filter(({ ready }) => claimsReady(ready));
  }

  /** Those that say Ready, and that a rule has begun to doubt or that have yet to start a new pod. */
  listDoubtfulNodes(): string[] {
    const newMs = this.ports.clock.nowMs() - NEW_POD_MS;
    const isStarting = (pod: PodView): boolean =>
      !pod.isProbe &&
      (pod.boundAtMs ?? NEVER) > newMs &&
      !pod.ended &&
      pod.goneAtMs === undefined &&
      pod.sandboxAtMs === undefined;
    return this.listReadyNodes().flatMap(({ name, notablePods }) =>
      this.engine.cluster.isDoubted(name) || notablePods.some(isStarting) ? name : [],
    );
  }

  /** Whether a finding names the node, or speaks for it with the rest of its group. */
  hasVerdictOn(node: string): boolean {
    const { frozen, covered } = this.engine.cluster;
    const isShared = [...this.findings.values()].some(
      ({ rule, node: about }) => about === null && (frozen.has(node) || covered.get(rule)?.has(node)),
    );
    return isShared || Object.keys(this.engine.cluster.findNode(node)?.ledger?.incidents ?? {}).length > 0;
  }
}
