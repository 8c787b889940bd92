import { isTerminal } from '../../shared/model/kube.js';
import { readContainerFacts } from '../../shared/model/pod-facts.js';
import { OBSTACLES } from './app-pod.js';
import type { SimNode, SimPod } from './objects.js';
import { SANDBOX_ERRORS } from './sandbox-faults.js';
import { MINUTE, SECOND } from './timeline.js';
import type { World } from './world.js';

const RETRY_MS = 10 * SECOND;

/** The part of a kubelet that starts, rejects and stops pods, and writes their statuses. */
export class PodLoop {
  constructor(
    readonly world: World,
    readonly node: SimNode,
  ) {}

  #canSync(pod: SimPod): boolean {
    const { ailments, isConnected } = this.node.kubelet;
    if (pod.isGone || !isConnected) return false;
    return !ailments.has('hang-v2') && !ailments.has('hang-v0') && !ailments.has('runtime-down');
  }

  #isCallLost(): boolean {
    return this.world.setup.failsKubelets && this.world.failsCall();
  }

  /** Gets the pod and patches its status. False if either failed, and then it tries again. */
  #report(
    pod: SimPod,
    change: { first?: true; phase?: string; reason?: string; ready?: boolean; sandbox?: true },
  ): boolean {
    const { node } = this;
    const { time, feed, oracle, without } = this.world;
    const seen = { atMs: time.now, pod: pod.key, node: node.name };
    if (this.#isCallLost() || this.#isCallLost()) {
      this.#retry(pod);
      return false;
    }
    if (without !== 'refusals') feed.logKubelet({ kind: 'pod-touched', ...seen }, node);
    if (node.kubelet.ailments.has('pod-writes-refused') || node.kubelet.ailments.has('all-writes-refused')) {
      node.kubelet.logRefusal(pod);
      this.#retry(pod);
      oracle.sawRefusal(node);
      return false;
    }
    pod.showsSandbox ||= change.sandbox === true;
    if (pod.isProbe && !pod.isCanary) node.answeredProbeAtMs = time.now;
    pod.acknowledged = true;
    pod.resourceVersion++;
    pod.phase = change.phase ?? pod.phase;
    pod.reason = change.reason ?? pod.reason;
    if (change.ready === !pod.ready) pod.readyChangedAtMs = time.now;
    pod.ready = change.ready ?? pod.ready;
    const containersReady = pod.containersReady === pod.ready && !change.first ? undefined : pod.ready;
    pod.containersReady = pod.ready;
    feed.logKubelet(
      {
        kind: 'pod-reported',
        ...seen,
        uid: change.first && pod.uid,
        ...change,
        containersReady,
        waiting: pod.waiting,
        ...(pod.app && readContainerFacts(pod.toKube())),
      },
      node,
    );
    if (pod.app && !pod.app.isCronJob && change.reason) this.world.apps.reconcile(pod.app);
    return true;
  }

  #retry(pod: SimPod): void {
    if (pod.isRetrying) return;
    pod.isRetrying = true;
    this.world.time.after(RETRY_MS, () => {
      pod.isRetrying = false;
      this.sync(pod);
    });
  }

  sync(pod: SimPod): void {
    const { ailments, isConnected } = this.node.kubelet;
    const isNew = !pod.acknowledged && pod.deletedAtMs === undefined;
    if (ailments.has('lost-watch') && (isNew || pod.deletedAtMs !== undefined)) return;
    if (!this.#canSync(pod)) {
      const givesFirstStatus = ailments.has('hang-v0') && isConnected && !pod.isGone && (!pod.isProbe || pod.isCanary);
      if (!isNew || !givesFirstStatus) return;
      // A canary has no volume, so nothing on its way to a sandbox logs.
      if (pod.isCanary) this.#makeSandbox(pod);
      this.#report(pod, { first: true, ready: false });
    } else if (pod.deletedAtMs !== undefined) this.#stop(pod);
    else if (isNew && this.#findRejection(pod)) {
      const reason = this.#findRejection(pod)!;
      // An Event that is turned away is not sent again, and only this kind does not recur.
      pod.isRejectionLost ??= this.#isCallLost();
      if (!pod.isRejectionLost) this.#record(pod, reason);
      this.#report(pod, { first: true, phase: 'Failed', reason });
    } else if (pod.phase === 'Running') {
      this.#run(pod);
    } else if (pod.phase === 'Pending' && this.#meetObstacle(pod)) return;
    else if (pod.phase === 'Pending' && !pod.isStarting && !pod.showsSandbox) {
      this.#makeSandbox(pod);
      if ((!isNew || this.#report(pod, { first: true, ready: false })) && pod.hasSandbox) this.#start(pod);
    }
  }

  /** Whether something keeps an app's container from starting. It is tried again when that changes. */
  #meetObstacle(pod: SimPod): boolean {
    const { time, apps } = this.world;
    const [before, obstacle] = [pod.obstacle, pod.isPulled ? undefined : apps.findObstacle(pod)];
    const [waiting, reason, message] = (obstacle && OBSTACLES[obstacle]) ?? [];
    // Volumes come before the sandbox, and the image after it.
    const needsSandbox = obstacle !== undefined && waiting !== 'ContainerCreating';
    if (needsSandbox) this.#makeSandbox(pod);
    pod.obstacle = needsSandbox && !pod.hasSandbox ? undefined : obstacle;
    if (!pod.obstacle) {
      if (before) pod.showsSandbox = false;
      return false;
    }
    if (before === obstacle && pod.acknowledged && pod.isObstacleReported) return true;
    this.#record(pod, reason!, message);
    const first = pod.acknowledged ? undefined : true;
    pod.isObstacleReported = this.#report(pod, { first, ready: false, sandbox: needsSandbox || undefined });
    if (obstacle === 'held-volume') time.at(pod.volumeHeldUntilMs, () => this.sync(pod));
    return true;
  }

  /** A container that exits waits 10 s for its restart, and twice as long each time, up to 5 min. */
  #run(pod: SimPod): void {
    const { time, apps } = this.world;
    if (time.now < pod.backOffUntilMs || (pod.app?.isCronJob && pod.ready)) return;
    const failure = pod.app?.isCronJob ? undefined : apps.findFailure(pod);
    const isRestart = pod.backOffUntilMs > 0;
    pod.restarts += Number(isRestart);
    pod.backOffUntilMs = 0;
    if (failure === 'crash') {
      pod.exitedAtMs = time.now;
      pod.backOffUntilMs = time.now + Math.min(10 * SECOND * 2 ** pod.restarts, 5 * MINUTE);
      time.at(pod.backOffUntilMs, () => this.sync(pod));
    } else if (failure && pod.ready) this.#record(pod, 'Unhealthy', 'Readiness probe failed: dial tcp: i/o timeout');
    if (isRestart || failure === 'crash' || pod.ready === Boolean(failure)) this.#report(pod, { ready: !failure });
  }

  /** A Job's pod runs for under a minute, and is cleaned up later. */
  #finish(pod: SimPod): void {
    const { time, apps, workloads } = this.world;
    time.within(10 * SECOND, MINUTE, () => {
      if (!this.#canSync(pod) || pod.phase !== 'Running') return;
      if (apps.findFailure(pod)) pod.exitedAtMs = time.now;
      this.#report(pod, { phase: pod.exitedAtMs ? 'Failed' : 'Succeeded', ready: false });
    });
    time.after(15 * MINUTE, () =>
      this.world.whenApiUp(() => (isTerminal(pod.phase) ? workloads.remove(pod) : workloads.delete(pod))),
    );
  }

  #findRejection(pod: SimPod): string | undefined {
    const { ailments, seesPressure } = this.node.kubelet;
    if (ailments.has('shutting-down')) return 'NodeShutdown';
    if (pod.isCanary) return seesPressure ? 'Evicted' : undefined;
    return pod.isProbe ? 'NodeAffinity' : undefined;
  }

  #record(pod: SimPod, reason: string, message?: string): void {
    if (!this.node.kubelet.ailments.has('all-writes-refused'))
      pod.event = { atMs: this.world.time.now, reason, message };
  }

  /** One that fails is tried again when the kubelet's ailments change. A large image's Event may be dropped. */
  #makeSandbox(pod: SimPod): void {
    if (pod.hasSandbox) return;
    const usesHostNetwork = pod.owner?.kind === 'DaemonSet';
    const error = [...this.node.kubelet.ailments].map((ailment) => SANDBOX_ERRORS[ailment]).find(Boolean);
    pod.hasSandbox = !error || usesHostNetwork;
    if (!pod.hasSandbox) this.#record(pod, 'FailedCreatePodSandBox', error);
    else if (pod.isCanary) this.#record(pod, 'ErrImageNeverPull');
    else if (!pod.hasLargeImage || this.world.time.chance(0.5)) this.#record(pod, 'Pulling');
    if (pod.isCanary && pod.hasSandbox) this.node.passedCanaryAtMs = this.world.time.now;
  }

  #start(pod: SimPod): void {
    const { time } = this.world;
    pod.isStarting = true;
    const isSlowPull = !pod.isCanary && !pod.isPulled && (pod.hasLargeImage || time.chance(0.04));
    time.within(SECOND, isSlowPull ? 15 * MINUTE : 15 * SECOND, () => {
      pod.isStarting = false;
      if (!this.#canSync(pod) || pod.deletedAtMs !== undefined || pod.phase !== 'Pending') return;
      if (this.#meetObstacle(pod)) return;
      pod.isPulled = true;
      const ready = pod.app?.isCronJob || !this.world.apps.findFailure(pod);
      if (!this.#report(pod, pod.isCanary ? { sandbox: true } : { phase: 'Running', ready }) || !pod.app) return;
      this.world.apps.sawStart(pod);
      if (pod.app.isCronJob) this.#finish(pod);
      else this.#run(pod);
    });
  }

  /** In a graceful shutdown. */
  terminate(pod: SimPod): void {
    if (this.#canSync(pod) && pod.acknowledged && !isTerminal(pod.phase))
      this.#report(pod, { phase: 'Failed', reason: 'Terminated', ready: false });
  }

  /** It says nothing until the containers have stopped. A preStop hook and a container can each use the whole grace. */
  #stop(pod: SimPod): void {
    const { time, workloads } = this.world;
    if (pod.isStopping) return;
    pod.isStopping = true;
    const isSlow = pod.phase === 'Running' && time.chance(0.1);
    pod.stopsAtMs ??=
      time.now + (isSlow ? 2 * pod.graceMs - time.pick([0, 1, 10]) * SECOND : time.between(200, 30_000));
    time.at(pod.stopsAtMs, () => {
      pod.isStopping =
        this.#canSync(pod) && (isTerminal(pod.phase) || this.#report(pod, { phase: 'Succeeded', ready: false }));
      if (!pod.isStopping) return;
      const isSlowUnmount = time.chance(0.03);
      time.within(100, isSlowUnmount ? 20 * MINUTE : 2 * SECOND, () => {
        pod.isStopping = false;
        if (this.#canSync(pod)) workloads.remove(pod, 'kubelet');
      });
    });
  }
}
