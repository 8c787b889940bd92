import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import type { SettingsInput } from '../../infra/index.js';
import { formatKubeTime } from '../../shared/model/time.js';
import { DETECTORS } from '../../shared/rules/built-in.js';
import type { ControlPlane } from '../cluster/control-plane.js';
import type { Kubelet } from '../cluster/kubelet/kubelet.js';
import { FAST_PERIODS } from '../cluster/kubelet/machine.js';
import { refusePodStatus } from '../cluster/refusal.js';
import { isReady, Scenario } from '../cluster/scenario.js';
import { until } from '../cluster/wait.js';
import { spreadEvenly, withContainer } from '../cluster/workloads.js';
import { Nodeproof } from '../live/nodeproof.js';
import { QUICK_STREAMED_RULES, stageStreamedFaults } from '../live/streamed-faults.js';
import { buildStatus } from '../sources/pods.js';
import { World } from './world.js';

// `npm run test:rules`. A herd shows in lists of Nodes only after minutes, so CI leaves this out.

const PERIODS = { ...FAST_PERIODS, leaseRenewMs: 3000, statusUpdateMs: 1000, statusReportMs: 120_000 };
const TESTED_POOLS = ['hung', 'refused', 'sandbox', 'smoke'];
const SETTINGS = {
  snapshots: { leaseSeconds: 10, nodeSeconds: 60 },
  leaseTimeoutSeconds: 20,
  pools: Object.fromEntries(TESTED_POOLS.map((pool) => [pool, { mode: 'probe' as const }])),
  rules: {
    ...QUICK_STREAMED_RULES,
    'status-stale': { staleSeconds: 240 },
    'lease-expired-node-ready': { expiredSeconds: 25 },
    'stale-taint': { startupSeconds: 30 },
    'devices-lost': { lostSeconds: 30 },
    'node-not-ready': { notReadySeconds: 30 },
    'workloads-fail-here': { failingSeconds: 10 },
    'fleet-silence': { alertSeconds: 10 },
  },
} satisfies SettingsInput;
const probeIn = (namespace: string) => ({ namespace, smokeImage: 'example.invalid/busybox:1' });

type Fault = (scenario: Scenario, kubelet: Kubelet) => Promise<unknown>;

const setStatus = ({ plane }: Scenario, { name }: Kubelet, status: object) =>
  plane.admin.patch(`/api/v1/nodes/${name}/status`, { status });

/** The simulated kubelet runs no container, so this says how those of each smoke test did. */
function answerSmokeTests(plane: ControlPlane, node: string, failing?: string): void {
  const answer = async () => {
    for (const { metadata, spec, status } of (await plane.admin.get(`/api/v1/pods?fieldSelector=spec.nodeName=${node}`))
      .items) {
      const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
      if (metadata.deletionTimestamp) await plane.admin.delete(path, { gracePeriodSeconds: 0 });
      if (metadata.deletionTimestamp || status.startTime) continue;
      const containerStatuses = spec.containers.map(({ name, image }: any) => {
        const state = name === 'probe' ? { running: {} } : { terminated: { exitCode: Number(name === failing) } };
        return { name, image, imageID: '', restartCount: 0, ready: name === 'probe', state };
      });
      await plane.admin.patch(`${path}/status`, {
        status: { ...buildStatus('Running', false, Date.now()), podIP: '10.244.9.9', containerStatuses },
      });
    }
  };
  const timer = setInterval(() => answer().catch(() => undefined), 500);
  plane.onStop(() => clearInterval(timer));
}

/** By pool: the rule that must name its first node, its size, and the fault. */
const FAULTS: Record<string, [rule: string, nodes: number, stage: Fault]> = {
  hung: [
    'kubelet-unresponsive',
    2,
    async (scenario, kubelet) => {
      kubelet.hang(2);
      await scenario.createPod('ignored', { on: kubelet.name });
    },
  ],
  refused: [
    'kubelet-writes-refused',
    2,
    async (scenario, kubelet) => {
      await refusePodStatus(scenario.plane, [kubelet.name]);
      kubelet.setSandboxesFailing(true);
      await scenario.createPod('unheard', { on: kubelet.name });
    },
  ],
  sandbox: [
    'pods-cannot-start',
    2,
    async (scenario, kubelet) => {
      kubelet.setSandboxesFailing(true);
      await scenario.createPod('stuck', { on: kubelet.name });
    },
  ],
  smoke: [
    'smoke-test-failed',
    2,
    async ({ plane, kubelets }, broken) => {
      for (const kubelet of kubelets) {
        kubelet.setPodWatchLost(true);
        answerSmokeTests(plane, kubelet.name, kubelet === broken ? 'dns' : undefined);
      }
    },
  ],
  unreachable: [
    'workloads-fail-here',
    3,
    async (scenario, kubelet) => {
      const readinessProbe = { httpGet: { path: '/', port: 8080 } };
      for (const name of ['cart', 'search', 'reviews']) {
        const container = { image: `example.invalid/${name}:1`, readinessProbe };
        await scenario.createDeployment(name, 3, withContainer(container, spreadEvenly(name)));
      }
      await until('9 Ready pods', async () => (await scenario.pods()).filter(isReady).length === 9);
      // A replica proves nothing in its first minute.
      await sleep(65_000);
      kubelet.setPodsUnreachable(true);
    },
  ],
  dead: [
    'pods-ready-on-dead-node',
    1,
    async (scenario, kubelet) => {
      await scenario.runPod('replica', { spec: { tolerations: [{ operator: 'Exists' }] } });
      kubelet.setRuntimeDown(true);
      await scenario.untilNode(kubelet.name, 'be NotReady', (node) => !isReady(node));
      kubelet.kill();
    },
  ],
  expired: ['lease-expired-node-ready', 1, async (_, kubelet) => kubelet.kill()],
  down: ['node-not-ready', 1, async (_, kubelet) => kubelet.setRuntimeDown(true)],
  silent: ['status-stale', 1, (_, kubelet) => kubelet.restart()],
  clock: ['clock-skew', 1, async (_, kubelet) => kubelet.setClockSkewMs(600_000)],
  tainted: [
    'stale-taint',
    1,
    (scenario, { name }) =>
      scenario.editTaints(name, () => [{ key: 'node.cilium.io/agent-not-ready', effect: 'NoSchedule' }]),
  ],
  deadlock: [
    'node-condition',
    1,
    (scenario, kubelet) =>
      setStatus(scenario, kubelet, {
        conditions: [{ type: 'KernelDeadlock', status: 'True', lastTransitionTime: formatKubeTime(Date.now()) }],
      }),
  ],
  gpus: [
    'devices-lost',
    1,
    async (_, { machine }) => {
      machine.devices['nvidia.com/gpu'] = { capacity: '4', allocatable: '2' };
    },
  ],
};

function listRulesThatNeedNoLog(): string[] {
  const row = readFileSync('docs/stream.md', 'utf8').match(/^.*\*\*Find nothing\*\*.*$/m)![0];
  return DETECTORS.map(({ id }) => id).filter((id) => !row.includes(`\`${id}\``));
}

it('finds the fault of each rule that needs no audit log, under watch and in the stack', async () => {
  const deployed = { ...SETTINGS, probe: probeIn('stack') };
  const clusters = [{ name: 'prod', auditLog: false }];
  // The node controller must be slower than `lease-expired-node-ready`.
  const world = await World.start({ ...deployed, clusters }, { nodeMonitorGraceMs: 70_000 });
  onTestFinished(() => world.stop());
  const { plane, stack } = world;
  // This gives the stack its roles. Each of the two may read the other's test pods.
  await Nodeproof.install(plane, deployed);
  const watch = await Nodeproof.install(plane, { ...SETTINGS, probe: probeIn('watch') });
  await watch.watch({ feed: [] });
  stack.run();
  world.schedule('prod', 10_000);

  const readers = {
    watch: () => watch.events({ state: 'firing' }),
    stack: () =>
      stack.busEvents().flatMap(({ type, detail }) => (type === 'Finding' && detail.state === 'firing' ? detail : [])),
  };
  const shown = new Set<string>();
  async function expectFound(expected: string[], timeoutMs: number): Promise<void> {
    const listMissing = () =>
      Object.entries(readers).flatMap(([reader, read]) => {
        const found = read().map(({ node, rule }) => `${node} ${rule}`);
        return expected.flatMap((line) => (found.includes(line) ? [] : `${reader}: ${line}`));
      });
    await until('the findings', () => listMissing().length === 0, { timeoutMs, everyMs: 3000 }).catch(() => {
      console.error(
        watch.transcript(),
        readers.stack().map(({ at, node, rule }) => `${at} ${node} ${rule}`),
      );
    });
    expect.soft(listMissing()).toEqual([]);
    for (const line of expected) shown.add(line.split(' ')[1]!);
  }
  async function addPool(name: string, nodes: number): Promise<Scenario> {
    const scenario = await Scenario.create(plane, name, PERIODS);
    await scenario.addNodes(nodes, name === 'silent' ? { version: 'v1.32.0' } : {});
    return scenario;
  }

  // Kubelets that start together are a herd, and nothing else is wrong with these.
  const [herd, rack] = await Promise.all([addPool('herd', 40), addPool('rack', 4)]);
  const staging = Object.entries(FAULTS).map(async ([pool, [rule, nodes, stage]]) => {
    const scenario = await addPool(pool, nodes);
    // The stack must have seen it well.
    await sleep(25_000);
    await stage(scenario, scenario.kubelets[0]!);
    return `${pool}-1 ${rule}`;
  });
  const [streamed, ...others] = await Promise.all([stageStreamedFaults(plane, 'streamed', 'none'), ...staging]);
  await expectFound([...streamed.listMissing([]), ...others, 'null status-herd'], 330_000);

  for (const kubelet of rack.kubelets) kubelet.kill();
  for (const kubelet of herd.kubelets) kubelet.setClockSkewMs(45_000);
  await expectFound(['null fleet-silence', 'null api-server-clock-skew'], 150_000);

  expect([...shown].sort()).toEqual(listRulesThatNeedNoLog().sort());
  const isOfHealthy = ({ node }: any) => /^herd-|-[23]$/.test(node) && !node.startsWith('rack');
  for (const read of Object.values(readers)) expect(read().filter(isOfHealthy)).toEqual([]);
  expect([stack.errors, stack.gateway.denied]).toEqual([[], []]);
});
