import { expect, it } from 'vitest';
import { formatKubeTime } from '../../shared/model/time.js';
import { T0 } from '../engine/rig.js';
import { SandboxWorld } from './sandbox-world.js';

// The life cycle around the smoke test. test/nodes runs the pod itself on real kubelets.

const SETTINGS = { probe: { smokeImage: 'busybox:1' } };

/** n5 joins at time 0, and so is tested two minutes later. */
function join(broken: Record<string, string[]>, settings: object = SETTINGS) {
  const world = new SandboxWorld(settings, 6);
  world.nodes.get('n5').metadata.creationTimestamp = formatKubeTime(T0);
  for (const name of world.nodes.keys()) world.brokenSteps.set(name, [...(broken[name] ?? []), ...(broken.all ?? [])]);
  return world;
}

const listTested = (world: SandboxWorld) => world.canaries.map(({ spec }) => spec.nodeName);

it.each(['pull', 'mount', 'start', 'probe', 'dns', 'service'])(
  'taints a node that alone fails %s, until it passes',
  async (step) => {
    const world = join({ n5: [step] });
    await world.runUntil(120 + 100);
    expect([world.tainted, world.story]).toEqual([['n5'], ['firing critical n5']]);
    expect(world.findings[0].evidence).toMatchObject({ steps: [step], peer: 'n1' });
    await world.runUntil(1500);
    expect(world.tainted).toEqual(['n5']);
    world.brokenSteps.clear();
    await world.runUntil(1600);
    expect([world.tainted, world.story.at(-1), world.pods]).toEqual([[], 'resolved critical n5', []]);
  },
);

it('sends a healthy new node one pod', async () => {
  const world = join({});
  await world.runUntil(1500);
  expect([listTested(world), world.story, world.pods]).toEqual([['n5'], [], []]);
});

it('blames no node for steps that fail everywhere, and stops after two peers', async () => {
  const world = join({ all: ['pull', 'dns'] });
  await world.runUntil(1500);
  expect([listTested(world).length, world.story, world.pods]).toEqual([3, [], []]);
});

it.each(['pull', 'start', 'probe', 'dns', 'service'])(
  'blames no slow node when %s begins to fail everywhere just after a peer has passed',
  async (step) => {
    const world = join({ n5: ['slow'] });
    world.nodes.get('n1').metadata.creationTimestamp = formatKubeTime(T0);
    await world.runUntil(190);
    expect([listTested(world).sort(), world.pods.length]).toEqual([['n1', 'n5'], 1]);
    for (const name of world.nodes.keys()) world.brokenSteps.set(name, [step]);
    await world.runUntil(1500);
    expect([world.story, world.tainted, world.pods]).toEqual([[], [], []]);
  },
);

it('waits for a peer to be free when each has passed the step too early to count', async () => {
  const world = join({ all: ['dns'], n5: ['slow'] });
  for (const node of world.nodes.values()) node.metadata.creationTimestamp = formatKubeTime(T0);
  await world.runUntil(135);
  world.brokenSteps.set('n5', ['dns', 'service']);
  await world.runUntil(400);
  expect([world.tainted, world.findings[0]?.evidence.steps]).toEqual([['n5'], ['service']]);
});

it('taints for the step that the peer passes, and releases on that step alone, even after the loss of its state', async () => {
  const world = join({ all: ['pull'], n5: ['service'] });
  await world.runUntil(300);
  expect([world.tainted, world.findings[0].evidence.steps]).toEqual([['n5'], ['service']]);
  world.loseState();
  await world.runUntil(500);
  expect(world.tainted).toEqual(['n5']);
  world.brokenSteps.set('n5', ['pull']);
  await world.runUntil(2000);
  expect([world.tainted, world.pods]).toEqual([[], []]);
});

it('takes a pod that is only slow for no failure', async () => {
  const world = join({ n5: ['slow'] });
  await world.runUntil(1500);
  expect([listTested(world), world.story, world.pods]).toEqual([['n5'], [], []]);
});

it('sends nothing without an image', async () => {
  const world = join({ n5: ['dns'] }, {});
  await world.runUntil(400);
  expect(listTested(world)).toEqual([]);
});

it('does not page for the steps that lag behind when a node is mended, and sends no more pods', async () => {
  const world = join({ n5: ['start', 'probe', 'dns', 'service', 'pull'] });
  await world.runUntil(300);
  expect(world.findings[0].evidence.steps).toEqual(['start']);
  const sent = world.canaries.length;
  // Each container has its own back-off.
  world.brokenSteps.set('n5', ['probe']);
  await world.runUntil(900);
  expect([world.story, world.canaries.length, world.pods]).toEqual([
    ['firing critical n5', 'resolved critical n5'],
    sent,
    [],
  ]);
});

it('keeps no pod that has had its say, whatever else is open on the node', async () => {
  const world = join({ all: ['pull'] });
  const condition = { type: 'KernelDeadlock', status: 'True', lastTransitionTime: formatKubeTime(T0) };
  world.nodes.get('n5').status.conditions.push(condition);
  await world.runUntil(400);
  expect([world.story, world.pods]).toEqual([['firing warning n5'], []]);
});
