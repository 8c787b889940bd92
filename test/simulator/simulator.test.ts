import { describe, expect, it } from 'vitest';
import { formatKubeTime } from '../../shared/model/time.js';
import { WORKLOAD_FAULTS } from './apps.js';
import type { Ailment } from './kubelet.js';
import type { SimPod } from './objects.js';
import { focusOn, playOut, SEED } from './plain.js';
import { PROTECTIONS } from './protection.js';
import type { Safeguard } from './safeguards.js';
import { OWN_RULE } from './setup.js';
import { type DayOptions, simulateDay } from './simulate.js';
import { addTo, newTally, type Tally } from './tally.js';
import { MINUTE } from './timeline.js';
import type { World } from './world.js';

/** The node hangs for good. Returns the one pod of its own that Ready=False would delete, which nothing protects. */
function hang(world: World, index: number): SimPod {
  const node = world.byName.get(`node-${index}`)!;
  for (const pod of node.pods) pod.staysPut = true;
  node.kubelet.fallIll('hang-v2');
  world.workloads.schedule(node, undefined, { owner: { kind: 'ReplicaSet', name: 'web' }, staysPut: false });
  return Object.assign(world.workloads.addRunning('web', node), { createdAtMs: world.time.start });
}

function hangInTurn(world: World): void {
  for (const turn of [0, 1, 2, 3]) world.time.after(turn * 30 * MINUTE, () => hang(world, 3 + turn));
}

function hangInDeadlock(world: World): void {
  const { node } = hang(world, 3);
  const lastTransitionTime = formatKubeTime(world.time.now);
  node.conditions.KernelDeadlock = { type: 'KernelDeadlock', status: 'True', lastTransitionTime };
  node.kubelet.fallIll('deadlock');
  world.logChange(node);
  world.time.after(10 * MINUTE, () => node.kubelet.recover('hang-v2'));
}

function addBudgetAfterFence(world: World): void {
  const pod = Object.assign(hang(world, 3), { budget: 'late' });
  const look = () =>
    pod.node.ready === 'False' ? world.workloads.budgets.set('late', 0) : world.time.after(1000, look);
  look();
}

function refuseAllWrites({ nodes, workloads }: World): void {
  for (const { kubelet } of nodes) kubelet.fallIll('all-writes-refused');
  workloads.schedule();
}

describe('the simulator', () => {
  it.each([0, 10 * MINUTE, null])('finds no harm in some crowded hours, with a log late by %s ms', async (logLagMs) => {
    const tally = await simulateDay({
      seed: 5,
      trouble: 8,
      hours: 6,
      setup: { logLagMs, evicts: true, runsApps: false },
    });
    expect(tally.harms).toEqual([]);
    expect(tally.crashes).toBeGreaterThan(0);
  });

  it.each<[keyof NonNullable<DayOptions['only']>, string, keyof Tally]>([
    ['hang', 'kubelet-unresponsive', 'fences'],
    ['pressureReset', 'pressure-reset', 'guards'],
    ['slowDeath', 'pods-ready-on-dead-node', 'podsMarked'],
    ['silence', 'status-stale', 'nudges'],
    ['noSandbox', 'pods-cannot-start', 'quarantines'],
    ['refusal', 'kubelet-writes-refused', 'probes'],
  ])('finds a %s as %s, and does no harm', async (fault, rule, writes) => {
    const tally = await simulateDay({ ...focusOn({ [fault]: 8 }, { reportPeriodMs: 5 * MINUTE }), seed: 1 });
    expect(tally.harms).toEqual([]);
    expect(Math.min(tally.lastingFound[rule] ?? 0, tally[writes] as number)).toBeGreaterThan(0);
  });

  it('replaces no wrong machine and passes no limit, through crashes, repeats and reused names', async () => {
    const tally = newTally();
    for (let seed = 1; seed <= 3; seed++)
      addTo(tally, await simulateDay({ ...focusOn({ hang: 8 }, { replaces: true, ownerFails: 0.05 }), seed }));
    expect(tally.harms).toEqual([]);
    expect(tally.replacements).toBeGreaterThan(2);
  });

  it('replays a seed exactly', async () => {
    const traces: unknown[][] = [[], []];
    for (const trace of traces)
      await simulateDay({ seed: 7, trouble: 16, hours: 3, trace: (what) => trace.push(what) });
    expect(traces[0]!.length).toBeGreaterThan(100);
    expect(JSON.stringify(traces[1])).toBe(JSON.stringify(traces[0]));
  });

  const replacing = { replaces: true };
  it.each<[Safeguard, string, Partial<DayOptions>]>([
    ['probe', 'healthy-node-fenced', focusOn({ largeImage: 20 })],
    ['peer', 'healthy-node-fenced', playOut(1, refuseAllWrites, { logLagMs: null })],
    ['budget', 'budget-exceeded', playOut(0.5, (world) => [3, 4, 5].map((index) => hang(world, index)))],
    ['precondition', 'foreign-taint-lost', focusOn({ pressure: 5, hang: 10 })],
    ['refusals', 'healthy-node-fenced', focusOn({ refusal: 10 })],
    ['observer', 'observer-wrote', { ...focusOn({ hang: 4 }, { hasObserver: true }), hours: 2 }],
    [
      'limits',
      'bad-image-cost',
      playOut(1.7, (world) => world.owner.shipBadImage('general', 1, 2 * MINUTE), replacing),
    ],
    ['limits', 'daily-limit-passed', playOut(2.5, hangInTurn, replacing)],
    ['disruption-budgets', 'serving-pod-lost', playOut(0.5, (world) => (hang(world, 3).budget = 'roomy'))],
    ['second-look', 'serving-pod-lost', playOut(0.5, addBudgetAfterFence)],
    ['ownership', 'mark-outlived', playOut(1, hangInDeadlock, { modes: { [OWN_RULE]: 'observe' } })],
  ])('without the %s, reports %s on a day that does no harm with it', async (without, harm, options) => {
    const { harms } = await simulateDay({ ...options, seed: SEED, without });
    expect(harms.map(({ kind }) => kind)).toContain(harm);
    expect((await simulateDay({ ...options, seed: SEED })).harms).toEqual([]);
  });

  it.each([...Object.keys(PROTECTIONS), 'unreadable'].filter((kind) => kind !== 'budgetToCome'))(
    'leaves a hung node Ready, and its pod alone, where that is protected as %s',
    async (kind) => {
      let pod: SimPod;
      const script = (world: World) => {
        pod = Object.assign(hang(world, 3), (PROTECTIONS as any)[kind]?.(world.time));
        if (kind === 'timed') pod.doNotDisruptMs = 60 * MINUTE;
        if (kind === 'fewReplicas') pod.owner = { kind: 'ReplicaSet', name: 'only' };
      };
      const tally = await simulateDay({
        ...playOut(0.5, script, { mayListBudgets: kind !== 'unreadable' }),
        seed: SEED,
      });
      expect(tally).toMatchObject({ fences: 1, setNotReady: 0, harms: [] });
      expect(pod!.isServing).toBe(true);
    },
  );

  it.each([false, true])(
    "keeps the taint after a node's third hang, and with replace=%s does no harm",
    async (replaces) => {
      const hangThrice = (world: World) => {
        for (const turn of [0, 1, 2]) {
          world.time.after(turn * 30 * MINUTE, () => {
            const { kubelet } = hang(world, 3).node;
            world.time.after(5 * MINUTE, () => kubelet.recover('hang-v2'));
          });
        }
      };
      const tally = await simulateDay({ ...playOut(1.8, hangThrice, { replaces }), seed: SEED });
      expect(tally).toMatchObject({ alerts: { 'repeat-offender': 1 }, replacements: Number(replaces), harms: [] });
      expect(tally.falseAlerts).toEqual({});
    },
  );

  it('writes Ready=False over a pod that has other replicas, which Kubernetes then deletes', async () => {
    const tally = await simulateDay({ ...playOut(0.5, (world) => hang(world, 3)), seed: SEED });
    expect(tally).toMatchObject({ fences: 1, setNotReady: 1, podsMoved: 1, harms: [] });
  });

  it.each<[Ailment, string, RegExp]>([
    ['pod-writes-refused', 'kubelet-writes-refused', /status writes of \d+ kubelets are refused/],
    ['all-writes-refused', 'fleet-silence', /probe/],
  ])('with no log and %s on every node, fences none and raises one %s alert', async (ailment, rule, words) => {
    const script = ({ time, nodes, workloads, deployments }: World) =>
      time.after(10 * MINUTE, () => {
        for (const { kubelet } of nodes) kubelet.fallIll(ailment);
        for (let minute = 0; minute < 20; minute += 2) time.after(minute * MINUTE, () => workloads.schedule());
        // A new process must not take the shared fault for over.
        time.after(12 * MINUTE, () => deployments[0]!.restart());
        time.after(25 * MINUTE, () => nodes.map(({ kubelet }) => kubelet.recover(ailment)));
      });
    const alerts: unknown[] = [];
    const trace = ({ what }: any) => what.state === 'firing' && what.rule !== 'clock-skew' && alerts.push(what);
    const tally = await simulateDay({ ...focusOn({}, { logLagMs: null }), hours: 1, seed: 1, script, trace });
    expect(alerts).toMatchObject([{ rule, node: null, summary: expect.stringMatching(words) }]);
    expect(tally).toMatchObject({ fences: 0, harms: [] });
  });
});

describe('where workloads fail', () => {
  const logs = [0, null];

  it.each(WORKLOAD_FAULTS.flatMap((fault) => logs.map((lagMs) => [fault, lagMs] as const)))(
    'names the node for %s, with a log late by %s ms',
    async (fault, logLagMs) => {
      const script = (world: World) => {
        const node = world.nodes.findLast(({ placement }) => placement.pool === 'general')!;
        // Pods that ran before nodeproof began, and new ones here and elsewhere.
        for (const app of world.apps.deployments) world.apps.addRunningPod(app, node);
        node.kubelet.fallIll(fault);
        world.workloadJudge.sawFault(node, fault);
        if (fault !== 'pulls-fail' && fault !== 'mounts-fail') return;
        for (const app of world.apps.deployments) {
          app.revision++;
          for (const onto of [node, ...world.nodes.filter((other) => other.placement.pool === 'general').slice(0, 2)])
            world.apps.addPod(app, onto);
        }
      };
      const tally = await simulateDay({ ...playOut(0.45, script, { runsApps: true, logLagMs }), seed: SEED });
      expect([tally.workloadFaultsFound, tally.falseAlerts, tally.harms]).toEqual([
        { [`${fault}, 3 or more workloads`]: 1 },
        {},
        [],
      ]);
    },
  );

  it('blames and taints no node for what is the fault of the workloads', async () => {
    const decoys = [
      'goodRollout',
      'badRollout',
      'lostSecret',
      'registryOutage',
      'dependencyOutage',
      'heldVolumes',
      'coldNode',
      'flakyJobs',
    ];
    const day = focusOn(Object.fromEntries(decoys.map((decoy) => [decoy, 40])), { runsApps: true });
    const tally = await simulateDay({ ...day, hours: 2.1, seed: SEED });
    expect(tally).toMatchObject({ fences: 0, quarantines: 0, harms: [] });
    expect(tally.criticalAlerts).toEqual({});
  });
});

describe("under another rule's fence", () => {
  it('a hung kubelet is still compared with a peer', async () => {
    const asked: string[] = [];
    const trace = ({ what: { type, rule, task } }: any) =>
      type === 'request' && (task.action === 'fence' || task.peer) && asked.push(`${rule} ${task.action}`);
    const day = playOut(0.3, hangInDeadlock, { modes: { [OWN_RULE]: 'enforce' } });
    const { harms } = await simulateDay({ ...day, seed: SEED, trace });
    expect(asked[0]).toBe(`${OWN_RULE} fence`);
    expect(asked).toContain('kubelet-unresponsive probe');
    expect(harms).toEqual([]);
  });
});
