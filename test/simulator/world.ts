import type { KubeTaint } from '../../shared/model/kube.js';
import type { Observation } from '../../shared/model/observation.js';
import { ClusterError } from '../../shared/model/ports.js';
import type { Mode } from '../../shared/model/settings/fields.js';
import { Apps } from './apps.js';
import { Controller } from './controller.js';
import { Deployment } from './deployment.js';
import { Feed } from './feed.js';
import { Kubelet } from './kubelet.js';
import { NotReadyJudge } from './not-ready.js';
import { type Placement, SimNode } from './objects.js';
import { Oracle } from './oracle.js';
import { Remediator } from './remediator.js';
import { MachineOwner } from './replacement.js';
import type { Safeguard } from './safeguards.js';
import { drawSetup, type Setup } from './setup.js';
import { DAY, MINUTE, SECOND, Timeline } from './timeline.js';
import { WorkloadJudge } from './workload-judge.js';
import { Workloads } from './workloads.js';

export const ZONES = ['a', 'b', 'c'];
const VERSIONS = ['v1.31.4', 'v1.32.1', 'v1.33.4', 'v1.34.3'];

export interface WorldOptions {
  readonly seed: number;
  readonly without?: Safeguard | undefined;
  /** What is not left to chance. */
  readonly setup?: Partial<Setup>;
  /** Told of everything that happens, to follow one seed. */
  readonly trace?: ((what: unknown) => void) | undefined;
}

/** One cluster, with nodeproof deployed on it. */
export class World {
  readonly seed: number;
  readonly time: Timeline;
  readonly without: Safeguard | undefined;
  readonly trace: WorldOptions['trace'];
  readonly setup: Setup;
  /** The API server that the scheduler and the controllers talk to. */
  readonly controlServer: number;
  readonly feed: Feed;
  readonly oracle: Oracle;
  readonly controller = new Controller(this);
  readonly workloads = new Workloads(this);
  readonly apps = new Apps(this);
  readonly workloadJudge = new WorkloadJudge(this);
  readonly notReady = new NotReadyJudge(this);
  readonly remediator = new Remediator(this);
  readonly owner = new MachineOwner(this);
  /** The one that repairs, and on some days one that only observes. */
  readonly deployments: Deployment[];
  nodes: SimNode[] = [];
  readonly byName = new Map<string, SimNode>();
  readonly deleted: SimNode[] = [];
  orphanLeases: SimNode[] = [];
  isApiUp = true;
  apiUpSinceMs = 0;
  /** Until then it fails this share of nodeproof's calls. */
  flakyUntilMs = 0;
  flakyShare = 0;
  snapshotAtMs = 0;
  #serial = 0;

  constructor({ seed, without, setup, trace }: WorldOptions) {
    const time = new Timeline(seed);
    this.seed = seed;
    this.time = time;
    this.without = without;
    this.trace = trace && ((what) => trace({ now: new Date(time.now).toISOString(), what }));
    this.setup = { ...drawSetup(time), ...setup };
    this.trace?.({ setup: this.setup });
    this.controlServer = this.drawServer();
    this.feed = new Feed(this);
    this.oracle = new Oracle(this);
    this.deployments = [new Deployment(this, false)];
    if (this.setup.hasObserver) this.deployments.push(new Deployment(this, true));
    for (let index = 0; index < this.setup.leastNodes; index++) {
      this.workloads.addResidents(this.#create(undefined, time.now - DAY, index < 2 ? 'pair' : undefined));
    }
    if (this.setup.runsApps) this.apps.install();
  }

  modeOf = (rule: string): Mode => this.setup.modes[rule] ?? 'enforce';

  /** When the nodeproof that repairs began, or will. */
  get startsAtMs(): number {
    return this.deployments[0]!.startsAtMs;
  }

  drawServer(): number {
    return this.time.between(0, this.setup.serverSkewsMs.length - 1);
  }

  deliver(observations: Observation[]): Promise<unknown> {
    const [first, observer] = this.deployments;
    if (!observer) return first!.receive(observations);
    return first!.receive(observations).then(() => observer.receive(observations));
  }

  /** The observer is given the same one. The log's routine records come with it. */
  async takeSnapshot(): Promise<void> {
    const isTaken = this.time.now >= Math.max(this.startsAtMs, this.oracle.truth.disturbedUntilMs.snapshots);
    const observations = this.feed.takeRoutine();
    if (isTaken) observations.push(...(await this.deployments[0]!.snapshots.take()));
    else if (this.isApiUp) this.feed.logAnything(true);
    if (isTaken && this.isApiUp) this.snapshotAtMs = this.time.now;
    await this.deliver(observations);
  }

  #create(name: string | undefined, createdAtMs: number, pool: string | undefined): SimNode {
    const { time } = this;
    const serial = this.#serial++;
    const placement: Placement = {
      zone: ZONES[serial % ZONES.length]!,
      pool: pool ?? time.pick(['general', 'general', 'batch']),
      version: time.pick(VERSIONS),
    };
    const node = new SimNode(name ?? `node-${serial}`, `uid-${serial}`, createdAtMs, placement);
    const skewMs = time.chance(0.03) ? time.between(-20 * MINUTE, 20 * MINUTE) : time.between(-SECOND, SECOND);
    node.kubelet = new Kubelet(this, node, skewMs);
    node.heartbeatMs = time.now + skewMs - ((time.now + skewMs) % SECOND);
    this.nodes.push(node);
    this.byName.set(node.name, node);
    this.orphanLeases = this.orphanLeases.filter((orphan) => orphan.name !== node.name);
    return node;
  }

  addNode(name?: string, pool?: string): void {
    const node = this.#create(name, this.time.now, pool);
    this.feed.log({ kind: 'node', atMs: this.time.now, node: node.name, facts: node.facts() }, node);
    this.workloads.addResidents(node);
    this.owner.sawBirth(node);
  }

  deleteNode(node: SimNode): void {
    if (node.deletedAtMs) return;
    node.deletedAtMs = this.time.now;
    this.nodes = this.nodes.filter((other) => other !== node);
    this.byName.delete(node.name);
    this.deleted.push(node);
    if (this.time.chance(0.1)) this.orphanLeases.push(node);
    node.kubelet.reactToChange();
    this.feed.log({ kind: 'node-gone', atMs: this.time.now, node: node.name }, node);
    for (const pod of node.pods) this.workloads.remove(pod);
  }

  setTaints(node: SimNode, taints: KubeTaint[], server?: number): void {
    if (node.deletedAtMs) return;
    node.taints = taints;
    this.logChange(node, server);
  }

  logChange(node: SimNode, server?: number): void {
    node.changed();
    this.feed.log({ kind: 'node', atMs: this.time.now, node: node.name, facts: node.facts() }, node, server);
  }

  /** Another controller's, which it takes off again a little later. */
  addForeignTaint(node: SimNode): void {
    const key = `other.example/${this.#serial++}`;
    this.setTaints(node, [...node.taints, { key, effect: 'NoSchedule' }]);
    this.time.within(10 * SECOND, 5 * MINUTE, () =>
      this.setTaints(
        node,
        node.taints.filter((taint) => taint.key !== key),
      ),
    );
  }

  setApiUp(isUp: boolean): void {
    this.isApiUp = isUp;
    if (isUp) this.apiUpSinceMs = this.time.now;
    for (const { kubelet } of this.nodes) kubelet.reactToChange();
  }

  /** Throws what a call of nodeproof's would meet. */
  failsCall(): boolean {
    return this.time.now < this.flakyUntilMs && this.time.chance(this.flakyShare);
  }

  requireApi(): void {
    if (!this.isApiUp) throw new ClusterError('unreachable', 'connect ECONNREFUSED');
    if (!this.failsCall()) return;
    this.oracle.tally.failedCalls++;
    throw new ClusterError('unreachable', 'it answered 503');
  }

  /** Runs it now, or as soon as the API server is back. */
  whenApiUp(task: () => void): void {
    if (this.isApiUp) task();
    else this.time.after(10 * SECOND, () => this.whenApiUp(task));
  }
}
