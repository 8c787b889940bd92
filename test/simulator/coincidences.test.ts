import { describe, expect, it } from 'vitest';
import type { Ailment } from './kubelet.js';
import type { SimNode } from './objects.js';
import { playOut, SEED } from './plain.js';
import { simulateDay } from './simulate.js';
import { MINUTE, SECOND } from './timeline.js';
import type { World } from './world.js';

/** The node falls ill, and is given a pod. */
function afflictWithPod({ byName, workloads }: World, ailment: Ailment): SimNode {
  const node = byName.get('node-3')!;
  node.kubelet.fallIll(ailment);
  workloads.schedule(node);
  return node;
}

function breakSandboxes(world: World, forMs: number): SimNode {
  const node = afflictWithPod(world, 'no-addresses');
  world.time.after(forMs, () => node.kubelet.recover('no-addresses'));
  return node;
}

function failNextRequest(world: World): void {
  Object.assign(world, { flakyShare: 1, flakyUntilMs: world.time.now + 4 * SECOND });
}

describe('a quarantine ends with its fault', () => {
  it('after a warning that turned critical', async () => {
    let world: World;
    const script = (given: World) => {
      world = given;
      breakSandboxes(world, 20 * MINUTE);
    };
    // No canary can be created until the warning has come.
    let hasWarned = false;
    const trace = ({ what }: any) => {
      hasWarned ||= what.rule === 'pods-cannot-start' && what.state === 'firing';
      if (what.task?.action === 'canary' && !hasWarned) failNextRequest(world);
    };
    const tally = await simulateDay({ ...playOut(1.2, script), seed: SEED, trace });
    expect(tally).toMatchObject({ alerts: { 'pods-cannot-start': 2 }, quarantines: 1, harms: [] });
  });

  it('after no canary could be sent for so long that the last is forgotten', async () => {
    const script = (world: World) => {
      const { kubelet } = breakSandboxes(world, 20 * MINUTE);
      world.time.after(8 * MINUTE, () => kubelet.fallIll('runtime-down'));
      world.time.after(70 * MINUTE, () => kubelet.recover('runtime-down'));
    };
    expect(await simulateDay({ ...playOut(2, script), seed: SEED })).toMatchObject({ quarantines: 1, harms: [] });
  });
});

it('takes no lease for expired that the log has lost while there are no snapshots', async () => {
  const script = ({ oracle, feed, time, nodes }: World) => {
    oracle.disturb('snapshots', 15 * MINUTE);
    feed.outage = { untilMs: time.now + 15 * MINUTE, drops: true, only: new Set(nodes.slice(0, 8)) };
  };
  const tally = await simulateDay({ ...playOut(0.5, script, { logsRenewals: true }), seed: SEED });
  expect(tally.criticalAlerts).toEqual({ 'snapshots-stopped': 1 });
});

it('pages for a hang whose peers can only record Events, and does not fence it', async () => {
  const script = ({ nodes, byName, workloads }: World) => {
    const hung = byName.get('node-3')!;
    for (const node of nodes) node.kubelet.fallIll(node === hung ? 'hang-v2' : 'pod-writes-refused');
    workloads.schedule(hung);
  };
  const tally = await simulateDay({ ...playOut(0.5, script, { logLagMs: null }), seed: SEED });
  expect([tally.criticalAlerts, tally.fences, tally.harms]).toEqual([{ 'kubelet-unresponsive': 1 }, 0, []]);
});

it('calls no owner again when a request comes twice, and the kubelet is back but may not write', async () => {
  let world: World;
  let request: any;
  let calls = 0;
  const script = (given: World) => {
    world = given;
    afflictWithPod(world, 'hang-v2');
  };
  const trace = ({ what }: any) => {
    const { time, byName, deployments } = world ?? {};
    if (what.ownerCalled) calls++;
    if (what.action === 'withdraw' && what.outcome === 'done') time.after(0, () => deployments[0]!.remediate(request));
    if (what.task?.action !== 'replace') return;
    request = what;
    const { kubelet } = byName.get('node-3')!;
    time.after(3 * SECOND, () => [kubelet.fallIll('all-writes-refused'), kubelet.recover('hang-v2')]);
  };
  const { harms } = await simulateDay({ ...playOut(0.45, script, { replaces: true }), seed: SEED, trace });
  expect([calls, harms]).toEqual([1, []]);
});

it("pages for no hang when all writes are refused, and the log lacks that kubelet's records", async () => {
  const script = ({ nodes, byName, workloads, feed, time, oracle }: World) => {
    const unlogged = byName.get('node-3')!;
    feed.outage = { untilMs: Infinity, drops: true, only: new Set([unlogged]) };
    oracle.disturb('stream', 60 * MINUTE);
    for (const { kubelet } of nodes) kubelet.fallIll('all-writes-refused');
    time.after(MINUTE, () => workloads.schedule(unlogged));
  };
  const tally = await simulateDay({ ...playOut(0.4, script), seed: SEED });
  expect([tally.alerts['kubelet-writes-refused'], tally.alerts['kubelet-unresponsive']]).toEqual([1, undefined]);
});

describe('while half of all calls fail', () => {
  const SEEDS = Array.from({ length: 12 }, (_, index) => SEED + index);
  const failHalf = (world: World) => Object.assign(world, { flakyShare: 0.5, flakyUntilMs: Infinity });

  it.each([
    ['hang-v0', 'kubelet-unresponsive'],
    ['no-addresses', 'pods-cannot-start'],
  ] as const)('names a node with %s within 15 min', async (ailment, rule) => {
    const day = playOut(25 / 60, (world) => afflictWithPod(failHalf(world), ailment));
    for (const seed of SEEDS)
      expect((await simulateDay({ ...day, seed })).alerts[rule], `seed ${seed}`).toBeGreaterThan(0);
  });

  it('neither pages nor fences for a healthy kubelet whose calls fail too', async () => {
    const script = (world: World) => {
      const { time, workloads, nodes } = failHalf(world);
      for (let pod = 0; pod < 40; pod++) time.within(0, 10 * MINUTE, () => workloads.schedule(time.pick(nodes)));
    };
    for (const seed of SEEDS) {
      const tally = await simulateDay({ ...playOut(0.45, script, { failsKubelets: true, logLagMs: null }), seed });
      expect([tally.probes > 0, tally.alerts['kubelet-unresponsive'], tally.fences]).toEqual([true, undefined, 0]);
    }
  });
});

it("pages for no hang when a refusal of some kubelets' statuses spreads to another's Events", async () => {
  const script = ({ nodes, workloads, time }: World) => {
    for (const node of nodes.slice(0, 2)) [node.kubelet.fallIll('pod-writes-refused'), workloads.schedule(node)];
    time.after(4 * MINUTE, () => [nodes[2]!.kubelet.fallIll('all-writes-refused'), workloads.schedule(nodes[2]!)]);
  };
  const day = playOut(0.3, script, { logLagMs: 15 * MINUTE });
  const tally = await simulateDay({ ...day, seed: SEED });
  expect([tally.alerts['kubelet-writes-refused'], tally.criticalAlerts]).toEqual([1, {}]);
});

it("pages for two hangs at once, though other kubelets' statuses have been refused and the log is late", async () => {
  const script = ({ nodes, workloads, time }: World) => {
    const [hung, refused] = [nodes.slice(0, 2), nodes.slice(2, 4)];
    for (const node of refused) [node.kubelet.fallIll('pod-writes-refused'), workloads.schedule(node)];
    time.after(4 * MINUTE, () => {
      for (const node of hung) [node.kubelet.fallIll('hang-v2'), workloads.schedule(node)];
    });
  };
  const tally = await simulateDay({ ...playOut(0.35, script, { logLagMs: 15 * MINUTE }), seed: SEED });
  expect([tally.criticalAlerts, tally.fences]).toEqual([{ 'kubelet-unresponsive': 2 }, 0]);
});

it('fences soon after a long spell in which each probe failed', async () => {
  let world: World;
  const script = (given: World) => {
    world = given;
    afflictWithPod(world, 'hang-v0');
  };
  let [failures, fencedAtMs, lastFailureMs] = [8, 0, 0];
  const trace = ({ what }: any) => {
    if (what.task?.action === 'fence') fencedAtMs ||= world.time.now;
    if (what.task?.action !== 'probe' || failures-- <= 0) return;
    lastFailureMs = world.time.now;
    failNextRequest(world);
    world.time.after(SECOND, () => world.takeSnapshot());
  };
  await simulateDay({ ...playOut(1, script), seed: SEED, trace });
  expect(fencedAtMs).toBeGreaterThan(lastFailureMs);
  expect(fencedAtMs - lastFailureMs).toBeLessThan(5 * MINUTE);
});

it('keeps the fence until its remediation has gone, though the state was lost meanwhile', async () => {
  let world: World;
  const script = (given: World) => {
    world = given;
    afflictWithPod(world, 'hang-v2');
  };
  const trace = ({ what }: any) => {
    if (!what.ownerCalled) return;
    world.time.after(15 * SECOND, () => {
      world.deployments[0]!.stopUntil(world.time.now + 10 * MINUTE);
      world.oracle.sawStop();
    });
  };
  const day = playOut(0.8, script, { replaces: true, via: 'medik8s', volumeStays: 1 });
  const tally = await simulateDay({ ...day, seed: SEED, trace });
  expect([tally.replacements, tally.harms, world!.byName.get('node-3')!.taints]).toEqual([1, [], []]);
});
