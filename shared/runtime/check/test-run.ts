import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildPodCleanup } from '../../actions/index.js';
import { CHANGED_BY_ADMISSION } from '../../actions/node-test.js';
import { messageOf } from '../../model/errors.js';
import { stableId } from '../../model/ids.js';
import { type KubePod, podKeyOf } from '../../model/kube.js';
import { probeLabel, testPodPrefix } from '../../model/marks.js';
import { ClusterError } from '../../model/ports.js';
import { readHangSettings } from '../../model/settings/node-tests.js';
import { type Settings, settingsOfRule } from '../../model/settings/settings.js';
import { SECOND_MS, secondsToMs } from '../../model/time.js';
import { isStanding, type NodeTest, readPodState } from '../../node-tests/definition.js';
import { exemption } from '../../policy/exemption.js';
import { observePodList } from '../../sources/snapshot.js';
import { findFailedAction } from '../executor.js';
import type { Look } from './look.js';

/** When so many wait for an answer the fault is shared, and more pods would only add to it. */
const MOST_WAITING = 250;
/** To show that a step fails everywhere. */
const ENOUGH_NODES = 5;

/** `skipped` was never sent or proved nothing, and `lost` was deleted by someone else before its answer was read. */
export type TestResult = 'passed' | 'failed' | 'lost' | 'skipped';

/** By when the rules have judged a failure, if they ever will. A silence that many nodes share is told last. */
function findVerdictMs(test: NodeTest, settings: Settings): number {
  const { usualMs, deadlineMs } = test.readTimes(settings);
  if (test.isAdmitted) return deadlineMs + usualMs;
  const { alertSeconds } = settingsOfRule(settings, 'fleet-silence');
  return secondsToMs(readHangSettings(settings).ignoredPodSeconds + Number(alertSeconds));
}

/** One test of every node that says Ready, at a bounded rate. */
export class TestRun {
  readonly results = new Map<string, TestResult>();
  readonly name: string;
  readonly size: number;
  /** Why pods of ours may be left. */
  leftBehind: string | undefined;
  /** Of a test that has steps: those that some node has passed, and those that some node has failed. */
  readonly #passedSteps = new Set<string>();
  readonly #failedSteps = new Set<string>();
  readonly #settled = new Set<string>();
  readonly #look: Look;
  readonly #test: NodeTest;
  readonly #isFirst: boolean;
  readonly #queue: string[] = [];
  /** By node, the id of its request. A pod whose name ends otherwise is another nodeproof's. */
  readonly #ids = new Map<string, string>();
  /** By node, when it was sent a test that it has not passed. */
  readonly #waiting = new Map<string, number>();

  /** A node that failed an `earlier` test is left out of this one. */
  constructor(look: Look, test: NodeTest, earlier: readonly TestRun[]) {
    this.#isFirst = earlier.length === 0;
    this.#look = look;
    this.#test = test;
    this.name = test.name;
    for (const { name, facts, lease } of look.listReadyNodes()) {
      const isFit = lease.state === 'fresh' && !facts?.optedOut && !exemption(facts, look.engine.cluster.settings);
      if (isFit && !earlier.some(({ results }) => results.get(name) === 'failed')) this.#queue.push(name);
      else this.results.set(name, 'skipped');
    }
    this.size = this.#queue.length + this.results.size;
  }

  /** The steps that failed wherever they were tried, and so say nothing of any node. */
  listUntestedSteps(): string[] {
    return [...this.#failedSteps].filter((step) => !this.#passedSteps.has(step));
  }

  /** However it ends, it deletes its pods. */
  async run(perSecond: number, signal: AbortSignal, onProgress: () => void): Promise<void> {
    // Pods that cannot be listed could not be cleaned up either.
    await this.#listPods();
    try {
      for (let isWaiting = true; isWaiting || (this.#queue.length > 0 && this.#waiting.size < MOST_WAITING); ) {
        const batch = this.#queue.splice(0, Math.min(perSecond, MOST_WAITING - this.#waiting.size));
        await Promise.all([this.#send(batch), sleep(SECOND_MS)]);
        signal.throwIfAborted();
        isWaiting = await this.#readAnswers();
        onProgress();
      }
      if (this.#queue.length > 0) this.#look.gaps.add(`Testing stopped when ${MOST_WAITING} nodes had failed.`);
      for (const node of this.#queue) this.results.set(node, 'skipped');
    } finally {
      this.leftBehind = await this.#listPods()
        .then((pods) => this.#delete(pods))
        .catch(messageOf);
    }
  }

  /** Throws if none has ever been sent, as with no namespace or no right to create pods. */
  async #send(nodes: readonly string[]): Promise<void> {
    const failures = await Promise.all(
      nodes.map(async (node) => {
        const id = stableId(randomUUID());
        this.#ids.set(node, id);
        const seen = await this.#look.request(node, { action: this.#test.name }, id);
        this.#look.observe(seen);
        if (seen.some((one) => one.kind === 'acted' && one.outcome === 'done')) {
          this.#waiting.set(node, this.#look.ports.clock.nowMs());
        } else this.results.set(node, 'skipped');
        const acted = seen.find((one) => one.kind === 'acted');
        if (acted?.outcome === 'refused' && acted.detail.startsWith(CHANGED_BY_ADMISSION))
          this.#look.gaps.add(`A ${this.name} could not be sent: ${acted.detail}`);
        return findFailedAction(seen)?.detail;
      }),
    );
    const failure = failures.find(Boolean);
    if (!failure) return;
    const hasSent = this.#waiting.size > 0 || [...this.results.values()].some((result) => result !== 'skipped');
    if (!hasSent && this.#isFirst) throw new ClusterError('refused', `no probe could be sent: ${failure}`);
    this.#look.gaps.add(`A ${this.name} could not be sent: ${failure}`);
  }

  /** Returns whether any node still has time to pass, or waits for the rules' verdict. */
  async #readAnswers(): Promise<boolean> {
    const [look, test] = [this.#look, this.#test];
    const { settings } = look.engine.cluster;
    const atMs = look.ports.clock.nowMs();
    const pods = await this.#listPods();
    look.observe(observePodList(pods, atMs));
    await look.judge();
    const hasPassed = this.#compareSteps(pods, atMs);
    const isOver = (pod: KubePod): boolean => hasPassed(pod) || !isStanding(test, readPodState(pod, atMs));
    let isWaiting = false;
    for (const [node, sentAtMs] of this.#waiting) {
      const onNode = pods
        .filter(({ spec }) => spec?.nodeName === node)
        .filter((one) => one.metadata?.name?.startsWith(testPodPrefix(test.name)));
      const pod = onNode.find((one) => this.#isOurs(one)) ?? onNode.find((one) => !hasPassed(one)) ?? onNode[0];
      if (!pod || isOver(pod)) {
        this.results.set(node, pod ? (hasPassed(pod) ? 'passed' : 'skipped') : 'lost');
        this.#waiting.delete(node);
        continue;
      }
      const isLate = atMs >= sentAtMs + test.readTimes(settings).deadlineMs;
      // A step that is slow, or that no node passes, is no failure.
      const isOwn =
        test.readSteps?.(readPodState(pod, atMs)).failed.some((step) => this.#passedSteps.has(step)) ?? true;
      if (isLate) this.results.set(node, isOwn ? 'failed' : 'skipped');
      isWaiting ||= !isLate || (!look.hasVerdictOn(node) && atMs < sentAtMs + findVerdictMs(test, settings));
    }
    await this.#delete(pods.filter(isOver));
    return isWaiting;
  }

  /** Gives the way to tell a pass. A pod that fails only what no node passes has passed, once enough nodes have tried. */
  #compareSteps(pods: readonly KubePod[], atMs: number): (pod: KubePod) => boolean {
    const test = this.#test;
    for (const pod of pods.filter((one) => this.#isOurs(one))) {
      const { passed = [], failed = [], isSettled } = test.readSteps?.(readPodState(pod, atMs)) ?? {};
      for (const step of passed) this.#passedSteps.add(step);
      for (const step of failed) this.#failedSteps.add(step);
      if (isSettled) this.#settled.add(podKeyOf(pod));
    }
    const isKnown = this.#settled.size >= Math.min(ENOUGH_NODES, this.#ids.size + this.#queue.length);
    return (pod) => {
      const state = readPodState(pod, atMs);
      const steps = test.readSteps?.(state);
      if (!steps?.isSettled || !isKnown) return test.findPassMs(state) !== undefined;
      return !steps.failed.some((step) => this.#passedSteps.has(step));
    };
  }

  /** Returns why it failed, if it did. */
  async #delete(pods: readonly KubePod[]): Promise<string | undefined> {
    const deletions = pods
      .filter((pod) => this.#isOurs(pod))
      .map((pod) => this.#look.request(pod.spec?.nodeName ?? '', buildPodCleanup([podKeyOf(pod)])));
    return findFailedAction((await Promise.all(deletions)).flat())?.detail;
  }

  #isOurs({ metadata, spec }: KubePod): boolean {
    const id = this.#ids.get(spec?.nodeName ?? '');
    return id !== undefined && metadata?.name?.endsWith(id) === true;
  }

  #listPods(): Promise<KubePod[]> {
    const { probe, prefix } = this.#look.engine.cluster.settings;
    return this.#look.ports.cluster.listProbes(probe.namespace, probeLabel(prefix));
  }
}
