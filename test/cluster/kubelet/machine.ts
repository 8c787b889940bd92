import { randomUUID } from 'node:crypto';

export type Pressure = 'MemoryPressure' | 'DiskPressure' | 'PIDPressure';

/** A real kubelet's defaults, and plausible times for what its runtime does. */
export const DEFAULT_PERIODS = {
  leaseRenewMs: 10_000,
  statusUpdateMs: 10_000,
  statusReportMs: 300_000,
  podReconcileMs: 10_000,
  evictionLookMs: 10_000,
  pressureTransitionMs: 300_000,
  sandboxRetryMs: 12_000,
  runtimeTimeoutMs: 130_000,
  containerStartMs: 1000,
  containerStopMs: 1000,
  unmountMs: 500,
};
export type Periods = typeof DEFAULT_PERIODS;

/** For tests. Give the control plane a node monitor grace of several lease renewals. */
export const FAST_PERIODS: Periods = {
  leaseRenewMs: 1000,
  statusUpdateMs: 250,
  statusReportMs: 10_000,
  podReconcileMs: 500,
  evictionLookMs: 250,
  pressureTransitionMs: 2000,
  sandboxRetryMs: 1000,
  runtimeTimeoutMs: 13_000,
  containerStartMs: 100,
  containerStopMs: 100,
  unmountMs: 50,
};

export interface KubeletOptions {
  readonly name: string;
  readonly labels?: Record<string, string>;
  /** Default v1.33.4. It decides when status is reported: see `reportTimingOf`. */
  readonly version?: string;
  readonly periods?: Partial<Periods>;
  readonly maxPods?: number;
  readonly clockSkewMs?: number;
  /** The name of its file, which starts its user agent. Default kubelet. */
  readonly program?: string;
}

let [machines, podAddresses] = [0, 0];
const addressOf = (network: string, n: number) => `${network}.${Math.floor(n / 250) % 250}.${(n % 250) + 1}`;

/** What outlives a kubelet process: the host, its containers and its faults. */
export class Machine {
  readonly name: string;
  readonly version: string;
  readonly periods: Periods;
  readonly address = addressOf('10.0', machines++);
  readonly id = randomUUID();
  readonly bootId = randomUUID();
  /** By pod UID. */
  readonly sandboxes = new Map<string, { address: string; startedAt: string }>();
  readonly pressures = new Set<Pressure>();
  /** What its device plugins report, by resource. */
  readonly devices: Record<string, { capacity: string; allocatable: string }> = {};
  /** Set once it has registered. */
  nodeUid: string | undefined;
  runtimeDown = false;
  runtimeFrozenAtMs: number | undefined;
  /** While set, the runtime's answer to every new sandbox. */
  sandboxError: string | undefined;
  podWatchLost = false;
  /** While set, every readiness probe times out. */
  podsUnreachable = false;
  imagePullMs = 0;
  clockSkewMs: number;
  /** While set, a log line at this verbosity or below blocks whoever writes it. */
  blockedVerbosity: number | undefined;

  constructor(readonly options: KubeletOptions) {
    this.name = options.name;
    this.version = options.version ?? 'v1.33.4';
    this.periods = { ...DEFAULT_PERIODS, ...options.periods };
    this.clockSkewMs = options.clockSkewMs ?? 0;
  }

  get minorVersion(): number {
    return Number(this.version.split('.')[1]);
  }

  get runtimeAnswers(): boolean {
    return !this.runtimeDown && this.runtimeFrozenAtMs === undefined;
  }

  now(): Date {
    return new Date(Date.now() + this.clockSkewMs);
  }

  /** Status times are cut to the second. */
  timestamp(): string {
    return `${this.now().toISOString().slice(0, 19)}Z`;
  }

  startSandbox(uid: string): void {
    this.sandboxes.set(uid, { address: addressOf('10.244', podAddresses++), startedAt: this.timestamp() });
  }
}
