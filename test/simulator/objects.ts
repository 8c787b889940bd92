import type { KubeCondition, KubeNode, KubePod, KubeTaint } from '../../shared/model/kube.js';
import { PRESSURE_TYPES, readNodeFacts } from '../../shared/model/node-facts.js';
import { formatKubeTime } from '../../shared/model/time.js';
import { addAppFields, OBSTACLES } from './app-pod.js';
import type { App, Symptom } from './apps.js';
import type { Kubelet } from './kubelet.js';

const SOURCE = { prefix: 'nodeproof.dev', poolLabels: [] };
export const FENCE_KEY = 'status-taint.cluster-autoscaler.kubernetes.io/nodeproof.dev-unresponsive';
export const FENCE_CONDITION = 'nodeproof.dev/Unresponsive';
export const QUARANTINE_KEY = 'status-taint.cluster-autoscaler.kubernetes.io/nodeproof.dev-quarantine';
export const GUARD_KEY = 'status-taint.cluster-autoscaler.kubernetes.io/nodeproof.dev-pressure-guard';
/** The annotation that goes with each taint. */
export const NOTE_KEYS: Record<string, string> = {
  [FENCE_KEY]: 'nodeproof.dev/unresponsive',
  [QUARANTINE_KEY]: 'nodeproof.dev/quarantine',
  [GUARD_KEY]: 'nodeproof.dev/pressure-guard',
};

export interface Placement {
  zone: string;
  pool: string;
  version: string;
}

/** A Node as the API server holds it. */
export class SimNode {
  resourceVersion = 1;
  /** Its version when more than its heartbeat last changed. */
  changedVersion = 1;
  taints: KubeTaint[] = [];
  annotations: Record<string, string> = {};
  conditions: Record<string, KubeCondition> = {};
  cordoned = false;
  /** On the node's clock, to the second. */
  heartbeatMs: number;
  deletedAtMs: number | undefined;
  /** When a person last took our fence off. */
  vetoedAtMs: number | undefined;
  /** When the taint began for which its pods are deleted. */
  notReadySinceMs: number | undefined;
  /** When nodeproof fenced or quarantined it. */
  readonly taintedAtMs: number[] = [];
  answeredProbeAtMs = 0;
  passedCanaryAtMs = 0;
  #boots = 1;
  readonly pods = new Set<SimPod>();
  kubelet!: Kubelet;
  #facts: ReturnType<typeof readNodeFacts> | undefined;

  constructor(
    readonly name: string,
    readonly uid: string,
    readonly createdAtMs: number,
    readonly placement: Placement,
  ) {
    this.heartbeatMs = createdAtMs - (createdAtMs % 1000);
    const lastTransitionTime = formatKubeTime(createdAtMs);
    this.conditions.Ready = { type: 'Ready', status: 'True', reason: 'KubeletReady', lastTransitionTime };
    for (const type of PRESSURE_TYPES) this.conditions[type] = { type, status: 'False', lastTransitionTime };
  }

  get ready(): string {
    return this.conditions.Ready!.status!;
  }

  get providerId(): string {
    return `sim://${this.uid}`;
  }

  reboot(): void {
    this.#boots++;
    this.changed();
  }

  hasTaint(key: string): boolean {
    return this.taints.some((taint) => taint.key === key);
  }

  changed(): void {
    this.changedVersion = ++this.resourceVersion;
    this.#facts = undefined;
  }

  /** Through the product's own reading of a Node, which is kept until more than the heartbeat changes. */
  facts() {
    this.#facts ??= readNodeFacts(this.toKube(), SOURCE);
    return { ...this.#facts, heartbeatMs: this.heartbeatMs };
  }

  toKube(): KubeNode {
    const { name, uid, placement } = this;
    const lastHeartbeatTime = formatKubeTime(this.heartbeatMs);
    return {
      metadata: {
        name,
        uid,
        resourceVersion: String(this.resourceVersion),
        creationTimestamp: formatKubeTime(this.createdAtMs),
        labels: { 'topology.kubernetes.io/zone': placement.zone, 'karpenter.sh/nodepool': placement.pool },
        annotations: { ...this.annotations },
      },
      spec: { unschedulable: this.cordoned, taints: [...this.taints], providerID: this.providerId },
      status: {
        conditions: Object.values(this.conditions).map((condition) => ({ ...condition, lastHeartbeatTime })),
        nodeInfo: { kubeletVersion: placement.version, bootID: `boot-${this.#boots}` },
      },
    };
  }
}

export class SimPod {
  resourceVersion = 1;
  phase = 'Pending';
  acknowledged = false;
  ready = false;
  containersReady = false;
  deletedAtMs: number | undefined;
  isGone = false;
  /** What the kubelet is at work on. */
  isStarting = false;
  isStopping = false;
  isRetrying = false;
  isRejectionLost: boolean | undefined;
  isPulled = false;
  graceMs = 30_000;
  /** When its containers will have stopped, once the kubelet has begun on that. */
  stopsAtMs: number | undefined;
  /** The last that its kubelet recorded about it. */
  event: { atMs: number; reason: string; message?: string } | undefined;
  /** A canary is a test pod too, so `isProbe` holds for it. */
  isCanary = false;
  /** It has one, and its status says so. During a pull it does not. */
  hasSandbox = false;
  showsSandbox = false;
  hasLargeImage = false;
  owner: { kind: string; name: string; revision?: string } | undefined = { kind: 'ReplicaSet', name: 'web' };
  labels: Record<string, string> = {};
  /** It tolerates a node that is not ready for ever, as a DaemonSet's or a database's pod may. */
  staysPut = false;
  /** The disruption budget that selects it. */
  budget: string | undefined;
  /** For how long after its start it is marked not to be disrupted. */
  doNotDisruptMs = 0;
  /** The rest is only of an app's pods. */
  app: App | undefined;
  revision = 0;
  /** It is of a rollout that has stuck, and counts as no replica. */
  isSurge = false;
  volumeHeldUntilMs = 0;
  obstacle: Symptom | undefined;
  isObstacleReported = false;
  reason: string | undefined;
  restarts = 0;
  /** When its container last exited, and when it will be started again. */
  exitedAtMs: number | undefined;
  backOffUntilMs = 0;
  readyChangedAtMs: number | undefined;

  constructor(
    readonly key: string,
    readonly uid: string,
    readonly node: SimNode,
    readonly createdAtMs: number,
    readonly isProbe = false,
  ) {}

  get namespace(): string {
    return this.key.slice(0, this.key.indexOf('/'));
  }

  get waiting(): string {
    if (this.phase === 'Running' && this.backOffUntilMs > 0) return 'CrashLoopBackOff';
    if (!this.acknowledged || this.phase !== 'Pending') return '';
    if (this.obstacle) return OBSTACLES[this.obstacle]![0];
    return this.isCanary && this.showsSandbox ? 'ErrImageNeverPull' : 'ContainerCreating';
  }

  /** The budgets are all in one namespace, and select no pod of another, whatever its label. */
  isSelectedBy(budget: string): boolean {
    return this.budget === budget && this.key.startsWith('web/');
  }

  get isServing(): boolean {
    return this.ready && this.deletedAtMs === undefined;
  }

  toKube(): KubePod {
    const [namespace, name] = this.key.split('/');
    const statusOf = (value: boolean) => (value ? 'True' : 'False');
    const tolerations = ['not-ready', 'unreachable'].map((taint) => ({
      key: `node.kubernetes.io/${taint}`,
      operator: 'Exists',
      effect: 'NoExecute',
      tolerationSeconds: this.staysPut ? undefined : 300,
    }));
    const owner = this.isProbe ? { kind: 'Node', name: this.node.name } : this.owner;
    const keptFor = this.doNotDisruptMs === Infinity ? 'true' : `${this.doNotDisruptMs / 60_000}m`;
    const isDeleted = this.deletedAtMs !== undefined;
    const kube = {
      metadata: {
        namespace,
        name,
        uid: this.uid,
        labels: { ...this.labels, app: this.budget ?? null, 'controller-revision-hash': this.owner?.revision ?? null },
        annotations: this.doNotDisruptMs ? { 'karpenter.sh/do-not-disrupt': keptFor } : undefined,
        resourceVersion: String(this.resourceVersion),
        creationTimestamp: formatKubeTime(this.createdAtMs),
        deletionTimestamp: isDeleted ? formatKubeTime(this.deletedAtMs! + this.graceMs) : undefined,
        deletionGracePeriodSeconds: isDeleted ? this.graceMs / 1000 : undefined,
        ownerReferences: owner && [{ kind: owner.kind, name: owner.name, controller: true }],
      },
      spec: { nodeName: this.node.name, terminationGracePeriodSeconds: this.graceMs / 1000, tolerations },
      status: {
        phase: this.phase,
        podIP: this.showsSandbox ? '10.0.0.1' : undefined,
        containerStatuses: this.waiting ? [{ state: { waiting: { reason: this.waiting } } }] : undefined,
        startTime: this.acknowledged ? formatKubeTime(this.createdAtMs) : undefined,
        conditions: [
          { type: 'Ready', status: statusOf(this.ready) },
          { type: 'ContainersReady', status: statusOf(this.containersReady) },
        ],
      },
    };
    return this.app ? addAppFields(kube, this) : kube;
  }
}
