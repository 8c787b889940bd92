import type { EngineOptions } from '../../shared/engine/engine.js';
import type { ActionRequest } from '../../shared/model/action.js';
import type { Output } from '../../shared/model/event.js';
import type { Observation } from '../../shared/model/observation.js';
import type { Store } from '../../shared/model/ports.js';
import { Evaluator } from '../../shared/runtime/evaluator.js';
import { execute } from '../../shared/runtime/executor.js';
import { buildApi } from './api.js';
import { MemoryStore } from './memory-store.js';
import { buildEngineOptions } from './options.js';
import { isWithheld } from './safeguards.js';
import { Snapshots } from './snapshot.js';
import { DAY, HOUR, MINUTE, SECOND } from './timeline.js';
import type { World } from './world.js';

/** The chance of a crash around a store call: in a step that decides something, and in one of the many that do not. */
const CRASH_RATE = { deciding: 0.005, routine: 0.00005 };
const CHECKPOINT_MS = 2 * HOUR;

class Crash extends Error {}

/** The real evaluator and executor, wired as the stack wires them: by queues that deliver late, twice or again. */
export class Deployment {
  readonly table = new MemoryStore();
  snapshots: Snapshots;
  readonly #options: EngineOptions;
  readonly #evaluators: Evaluator[];
  #timerAtMs = Infinity;
  /** Until then it is not running, and whatever is sent to it is lost. */
  startsAtMs = 0;

  constructor(
    readonly world: World,
    readonly isObserver: boolean,
  ) {
    this.#options = buildEngineOptions(world, isObserver);
    // It has been running for two days, with nothing to replace.
    const cluster = { incidents: {}, resolvedAtMs: {}, replacementsFromMs: world.time.now - 2 * DAY };
    const first = { version: 1, sequence: 1, atMs: world.time.now } as const;
    void this.table.append('simulated', { ...first, observations: [], changes: { cluster, nodes: [] } });
    this.snapshots = new Snapshots(world, this.#options.settings);
    this.#evaluators = Array.from({ length: world.time.chance(0.05) ? 2 : 1 }, () => this.#startEvaluator());
  }

  /** Does the work, or dies just before or just after it. */
  async mayCrash<R>(rate: number, work: () => R): Promise<Awaited<R>> {
    const { time, oracle, setup } = this.world;
    if (!setup.crashes || !time.chance(rate)) return await work();
    if (time.chance(0.5)) await work();
    oracle.tally.crashes++;
    throw new Crash();
  }

  #startEvaluator(): Evaluator {
    const { table } = this;
    const store: Store = {
      read: (cluster, after) => this.mayCrash(CRASH_RATE.routine, () => table.read(cluster, after)),
      append: (cluster, entry) => {
        const rate = entry.changes || entry.published ? CRASH_RATE.deciding : CRASH_RATE.routine;
        return this.mayCrash(rate, () => table.append(cluster, entry));
      },
      saveCheckpoint: (cluster, saved) =>
        this.mayCrash(CRASH_RATE.deciding, () => table.saveCheckpoint(cluster, saved)),
    };
    const publish = (outputs: readonly Output[]) => this.mayCrash(CRASH_RATE.deciding, () => this.#route(outputs));
    return new Evaluator(this.#options, { store, publisher: { publish }, clock: this.world.time }, CHECKPOINT_MS);
  }

  /** It is taken away, and later deployed afresh. */
  stopUntil(atMs: number): void {
    this.startsAtMs = atMs;
    this.#timerAtMs = Infinity;
    this.table.lose();
    this.snapshots = new Snapshots(this.world, this.#options.settings);
    this.restart();
  }

  restart(): void {
    for (const index of this.#evaluators.keys()) this.#evaluators[index] = this.#startEvaluator();
  }

  receive(observations: Observation[]): Promise<unknown> {
    const { time } = this.world;
    if (time.now < this.startsAtMs) return Promise.resolve();
    if (this.#evaluators.length === 1 || !time.chance(0.02)) return this.#step(0, observations);
    return Promise.all(time.shuffled([0, 1]).map((index) => this.#step(index, observations)));
  }

  async #step(index: number, observations: Observation[]): Promise<void> {
    const { time } = this.world;
    try {
      const { nextDueMs = Infinity } = await this.#evaluators[index]!.step(observations);
      if (nextDueMs >= this.#timerAtMs || nextDueMs > time.now + MINUTE) return;
      this.#timerAtMs = nextDueMs;
      time.at(nextDueMs, () => {
        if (this.#timerAtMs !== nextDueMs) return undefined;
        this.#timerAtMs = Infinity;
        if (this.world.isApiUp) this.world.feed.logAnything();
        return this.receive([]);
      });
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      this.#evaluators[index] = this.#startEvaluator();
      time.within(5 * SECOND, MINUTE, () => this.receive(observations));
    }
  }

  /** Over the bus: at least once, and in no order. */
  #send(task: () => unknown): void {
    const { time } = this.world;
    time.within(200, time.chance(0.01) ? 3 * MINUTE : 2 * SECOND, task);
    if (time.chance(0.02)) time.within(200, 2 * MINUTE, task);
  }

  /** What cannot be undone is often doubled, and comes again much later, from a redrive or the archive. */
  #repeatIfFinal({ task }: ActionRequest, deliver: () => unknown): void {
    const { time } = this.world;
    if (task.action !== 'replace') return;
    if (time.chance(0.3)) time.within(200, MINUTE, deliver);
    if (time.chance(0.5)) time.within(MINUTE, 2 * HOUR, deliver);
  }

  #route(outputs: readonly Output[]): void {
    for (const output of outputs) {
      this.world.trace?.(this.isObserver ? { observer: output } : output);
      if (output.type === 'request') this.#repeatIfFinal(output, () => this.remediate(output));
      if (output.type === 'request') this.#send(() => this.remediate(output));
      else if (this.isObserver) continue;
      else if (output.type === 'finding') this.world.oracle.sawFinding(output);
      else if (output.type === 'action') this.world.oracle.sawAction(output);
    }
  }

  async remediate(request: ActionRequest): Promise<void> {
    const { time, without } = this.world;
    if (isWithheld(request, this.isObserver, without)) return;
    try {
      const cluster = buildApi(this, request);
      const observations = await execute(
        request,
        { cluster, clock: time, owners: this.world.owner.connect(this) },
        this.#options.settings,
      );
      this.#send(() => this.receive(observations));
      this.#repeatIfFinal(request, () => this.receive(observations));
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      time.within(5 * SECOND, MINUTE, () => this.remediate(request));
    }
  }
}
