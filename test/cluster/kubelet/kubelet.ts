import { Api, type ApiOptions } from '../api.js';
import type { ControlPlane } from '../control-plane.js';
import { watchPressure } from './eviction.js';
import { renewLease } from './lease.js';
import { type KubeletOptions, Machine, type Pressure } from './machine.js';
import { NodeReporter } from './node-reporter.js';
import { KubeletProcess } from './process.js';
import { syncPods } from './sync-loop.js';

const NO_ADDRESSES =
  'rpc error: code = Unknown desc = failed to setup network for sandbox: plugin type="bridge" failed (add): ' +
  'failed to allocate for range 0: no IP addresses available in range set: 10.244.0.1-10.244.0.254';

export interface StartOptions {
  /** The eviction manager first looks after this many ms, or when this promise resolves. */
  readonly firstLook?: number | Promise<unknown>;
  /** For this long the kubelet has not heard from its runtime, and reports Ready=False. */
  readonly runtimeCheckMs?: number;
  /** After a restart, its first status patch comes before its `create nodes`, as a real one's can. */
  readonly reportsFirst?: boolean;
}

/** A simulated kubelet, with a switch for each fault. It runs no container. */
export class Kubelet {
  /** What a real one would have logged as errors. */
  readonly errors: unknown[] = [];
  #process: KubeletProcess | undefined;

  private constructor(
    readonly machine: Machine,
    private readonly connection: ApiOptions,
  ) {}

  /** A kubelet with its credentials, not yet running. Many started at once make a herd. */
  static async create(plane: ControlPlane, options: KubeletOptions): Promise<Kubelet> {
    const machine = new Machine(options);
    const identity = await plane.authority.issue(`system:node:${options.name}`, ['system:nodes']);
    const userAgent = `${options.program ?? 'kubelet'}/${machine.version} (linux/amd64) kubernetes/0000000`;
    const kubelet = new Kubelet(machine, { url: plane.url, ca: plane.authority.cert, ...identity, userAgent });
    plane.onStop(() => kubelet.kill());
    return kubelet;
  }

  get name(): string {
    return this.machine.name;
  }

  /** Starts, or restarts. Resolves once the node is registered and the status loop has made its first pass. */
  async start({ firstLook = 0, runtimeCheckMs = 0, reportsFirst = false }: StartOptions = {}): Promise<void> {
    this.kill();
    const { machine } = this;
    const process = new KubeletProcess(machine, new Api(this.connection), (error) => this.errors.push(error));
    this.#process = process;
    const checkedAtMs = Date.now() + runtimeCheckMs;
    const notReady = () => {
      if (Date.now() < checkedAtMs) return 'container runtime status check may not have completed yet';
      const frozenForMs = Date.now() - (machine.runtimeFrozenAtMs ?? Infinity);
      return machine.runtimeDown || frozenForMs >= machine.periods.runtimeTimeoutMs
        ? 'container runtime is down'
        : undefined;
    };
    const pressures = watchPressure(process, () =>
      typeof firstLook === 'number' ? process.sleep(firstLook) : firstLook,
    );
    const reporter = new NodeReporter(process, pressures, notReady);
    // The lease has a loop of its own, which does not wait for a node that is registered already.
    const isRestart = machine.nodeUid !== undefined;
    if (isRestart) renewLease(process);
    if (isRestart && reportsFirst) await reporter.reportUnregistered();
    await reporter.register();
    if (!isRestart) renewLease(process);
    syncPods(process, { labels: () => reporter.node.metadata.labels, pressures, runtimeUp: () => !notReady() });
    await reporter.run();
  }

  /** Containers and faults outlive a restart. At v1.32.0 to v1.32.2, one with nothing new to say goes silent. */
  restart(options?: StartOptions): Promise<void> {
    return this.start(options);
  }

  /** Dies without a word. */
  kill(): void {
    this.#process?.kill();
  }

  /** Blocks the logger of a kubelet that runs at this verbosity. EKS runs at 2. */
  hang(verbosity: 0 | 2): void {
    this.machine.blockedVerbosity = verbosity;
  }

  recover(): void {
    this.machine.blockedVerbosity = undefined;
  }

  /** The condition follows at the next look, and outlasts the pressure by the transition period. */
  setPressure(pressure: Pressure, present: boolean): void {
    if (present) this.machine.pressures.add(pressure);
    else this.machine.pressures.delete(pressure);
  }

  /** Ready goes False and pods are not synced. Their last status stands. */
  setRuntimeDown(down: boolean): void {
    this.machine.runtimeDown = down;
  }

  /** New pods get no status, and Ready goes False only when the kubelet's call times out. */
  setRuntimeFrozen(frozen: boolean): void {
    this.machine.runtimeFrozenAtMs = frozen ? Date.now() : undefined;
  }

  /** New pods stay in ContainerCreating, and only a FailedCreatePodSandBox Event says why. Probes are still rejected. */
  setSandboxesFailing(failing: boolean, error = NO_ADDRESSES): void {
    this.machine.sandboxError = failing ? error : undefined;
  }

  /** Pod changes stop arriving, with no error, and all arrive when the watch is back. */
  setPodWatchLost(lost: boolean): void {
    this.machine.podWatchLost = lost;
  }

  /** The pod network breaks, which only pods with a readiness probe show. */
  setPodsUnreachable(unreachable: boolean): void {
    this.machine.podsUnreachable = unreachable;
  }

  /** Applies to pods that arrive from now on. */
  setImagePullMs(ms: number): void {
    this.machine.imagePullMs = ms;
  }

  setClockSkewMs(ms: number): void {
    this.machine.clockSkewMs = ms;
  }
}
