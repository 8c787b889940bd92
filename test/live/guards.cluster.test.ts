import { rmSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it, type TestContext } from 'vitest';
import { AuditLog } from '../cluster/audit-log.js';
import { ControlPlane } from '../cluster/control-plane.js';
import { programsFor } from '../cluster/programs.js';
import { isReady, Scenario, taintsOf, ZONE_LABEL } from '../cluster/scenario.js';
import { throughout, until } from '../cluster/wait.js';
import { spreadEvenly } from '../cluster/workloads.js';
import { hangWithPod, showPodReports } from './faults.js';
import { Nodeproof } from './nodeproof.js';
import { startRelay } from './relay.js';
import { QUICK_UNRESPONSIVE, quickSettings } from './settings.js';
import {
  everTainted,
  FENCE,
  FENCE_NOTE,
  GUARD,
  GUARD_NOTE,
  isFenced,
  marksOn,
  PROBES,
  probesOn,
  refusalsIn,
  writesIn,
} from './traces.js';

const SETTINGS = quickSettings({
  rules: {
    'kubelet-unresponsive': {
      ...QUICK_UNRESPONSIVE,
      evict: { enabled: true, afterSeconds: 1, retrySeconds: 1, deadlineSeconds: 6 },
    },
  },
  // Only the crowd has a zone, and its pool would allow four.
  guards: { budgets: { cluster: '100%', zone: 3, pool: '20%' } },
});

describe.skipIf(!programsFor('kubernetes', 'the guards, live'))('the guards', () => {
  let plane: ControlPlane;
  let audit: AuditLog;
  let nodeproof: Nodeproof;
  const beforeRequest = new Map<string, () => Promise<void>>();
  const scenarios: Record<string, Scenario> = {};

  beforeAll(async () => {
    plane = await ControlPlane.start();
    audit = new AuditLog(plane.auditLog);
    nodeproof = await Nodeproof.install(plane, SETTINGS);
    const kubeconfig = await startRelay(plane, async (method, path) => {
      const once = beforeRequest.get(`${method} ${path}`);
      beforeRequest.delete(`${method} ${path}`);
      await once?.();
    });
    await nodeproof.watch({ kubeconfig });
    await showPodReports(plane);
  });
  afterAll(() => plane?.stop());

  async function stage(name: string, { onTestFailed }: TestContext): Promise<Scenario> {
    onTestFailed(() => console.error(nodeproof.transcript(name)));
    scenarios[name] = await Scenario.create(plane, name);
    return scenarios[name];
  }
  const everFencedIn = (pool: string) => everTainted(audit, FENCE).filter((node) => node.startsWith(pool));
  const heldByBudget = (pool: string) =>
    new Set(
      nodeproof.events({ action: 'fence', gate: 'budget' }).flatMap(({ node }) => (node.startsWith(pool) ? node : [])),
    );

  it.concurrent('fences exactly 3 of 20 nodes that hang together, under a budget of 3', async (test) => {
    const scenario = await stage('crowd', test);
    const kubelets = await scenario.addNodes(20, {
      labels: { [ZONE_LABEL]: 'crowded' },
      periods: { leaseRenewMs: 2000 },
    });
    await Promise.all(kubelets.map((kubelet) => hangWithPod(scenario, kubelet)));
    await until(
      'every node to be fenced or held',
      () => everFencedIn('crowd').length + heldByBudget('crowd').size >= 20,
    );
    await throughout('three have been fenced', 3000, () => everFencedIn('crowd').length === 3);
    expect((await scenario.nodes()).filter(isFenced)).toHaveLength(3);
    const held = (await nodeproof.status()).held.filter(
      ({ node, action }) => node.startsWith('crowd') && action === 'fence',
    );
    expect(held.map(({ gate }) => gate)).toEqual(Array(17).fill('budget'));
  });

  it.concurrent('repairs one node in a pool of two', async (test) => {
    const scenario = await stage('pair', test);
    for (const kubelet of await scenario.addNodes(2)) await hangWithPod(scenario, kubelet);
    await until('one fence and one hold', () => everFencedIn('pair').length + heldByBudget('pair').size >= 2);
    await throughout('one has been fenced', 3000, () => everFencedIn('pair').length === 1);
    expect((await scenario.nodes()).filter(isFenced)).toHaveLength(1);
  });

  it.concurrent('keeps a taint that someone adds between our read and our write', async (test) => {
    const scenario = await stage('race', test);
    const kubelet = await scenario.addNode();
    const raceWith = (key: string) =>
      beforeRequest.set(`PATCH /api/v1/nodes/${kubelet.name}`, () =>
        scenario.editTaints(kubelet.name, (taints) => [...taints, { key, effect: 'PreferNoSchedule' }]),
      );
    raceWith('example.com/at-fence');
    await hangWithPod(scenario, kubelet);
    expect(taintsOf(await scenario.untilNode(kubelet.name, 'be fenced', isFenced))).toContain('example.com/at-fence');
    await nodeproof.untilEvent({ node: kubelet.name, action: 'fence', outcome: 'done' });

    raceWith('example.com/at-release');
    kubelet.recover();
    const node = await scenario.untilNode(kubelet.name, 'be clean', (now) => marksOn(now).length === 0);
    expect(taintsOf(node)).toEqual(expect.arrayContaining(['example.com/at-fence', 'example.com/at-release']));
    const conflicts = writesIn(audit).filter((e) => e.objectRef.name === kubelet.name && e.responseStatus.code === 409);
    expect(conflicts.length).toBeGreaterThanOrEqual(2);
  });

  it.concurrent('leaves off a taint of ours that a person has removed', async (test) => {
    const scenario = await stage('veto', test);
    const kubelet = await scenario.addNode();
    await hangWithPod(scenario, kubelet);
    await nodeproof.untilEvent({ node: kubelet.name, action: 'fence', outcome: 'done' });
    await scenario.editTaints(kubelet.name, (taints) => taints.filter(({ key }) => key !== FENCE));
    await nodeproof.untilEvent({ node: kubelet.name, outcome: 'held', gate: 'veto' });
    await throughout('it is off', 8000, async () => !isFenced(await scenario.node(kubelet.name)));
    expect((await nodeproof.status()).marks).toContainEqual(
      expect.objectContaining({ node: kubelet.name, vetoed: true }),
    );
  });

  it.concurrent('evicts what it may, stops at a disruption budget, and forces nothing', async (test) => {
    const scenario = await stage('evict', test);
    const kubelet = await scenario.addNode();
    for (const name of ['protected', 'free']) {
      await scenario.createDeployment(name, 1, { spec: { terminationGracePeriodSeconds: 1 } });
    }
    await plane.admin.post('/apis/policy/v1/namespaces/evict/poddisruptionbudgets', {
      metadata: { name: 'keep-one' },
      spec: { minAvailable: 1, selector: { matchLabels: { deployment: 'protected' } } },
    });
    const [free, kept] = await until('both pods to be Ready', async () => {
      const names = (await scenario.pods()).filter(isReady).map(({ metadata }) => metadata.name);
      return names.length === 2 && names;
    });
    await hangWithPod(scenario, kubelet);
    await scenario.untilPod(free, 'be evicted', (pod) => pod.metadata.deletionTimestamp);
    await nodeproof.untilEvent({ node: kubelet.name, action: 'evict', outcome: 'held', gate: 'deadline' });

    const writes = writesIn(audit).filter(({ objectRef }) => objectRef.namespace === 'evict');
    expect(new Set(writes.map(({ objectRef }) => objectRef.subresource))).toEqual(new Set(['eviction']));
    const answers = writes.filter(({ objectRef }) => objectRef.name === kept).map((e) => e.responseStatus.code);
    expect(new Set(answers)).toEqual(new Set([429]));
    expect((await scenario.pod(kept)).metadata.deletionTimestamp).toBeUndefined();
    expect(await scenario.pod(free)).toBeDefined();
  });

  it.concurrent('taints a hung node with a protected pod, and leaves it Ready', async (test) => {
    const scenario = await stage('protected', test);
    const kubelet = await scenario.addNode();
    await scenario.runPod('kept', { metadata: { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } } });
    await hangWithPod(scenario, kubelet);
    const { reason } = await nodeproof.untilEvent({ node: kubelet.name, action: 'fence', outcome: 'done' });
    expect(reason).toContain('Left it Ready, because pod protected/kept is marked karpenter.sh/do-not-disrupt=true');
    const node = await scenario.node(kubelet.name);
    expect([isFenced(node), isReady(node)]).toEqual([true, true]);
    const [{ metadata, spec }] = await probesOn(plane, kubelet.name);
    expect(metadata.annotations['cluster-autoscaler.kubernetes.io/daemonset-pod']).toBe('true');
    expect(spec.containers[0].resources).toEqual({
      requests: { cpu: '1m', memory: '4Mi' },
      limits: { cpu: '100m', memory: '64Mi' },
    });
  });

  it.concurrent('takes Ready=False back when a budget is added', async (test) => {
    const scenario = await stage('late-budget', test);
    const [kubelet] = await scenario.addNodes(2);
    const tolerations = [{ operator: 'Exists' }];
    await scenario.createDeployment('web', 2, { spec: { ...spreadEvenly('web'), tolerations } });
    await until('both replicas to be Ready', async () => (await scenario.pods()).filter(isReady).length === 2);
    // The suite's own evictions would take the replica away.
    const budgets = '/apis/policy/v1/namespaces/late-budget/poddisruptionbudgets';
    const addBudget = () =>
      plane.admin.post(budgets, { metadata: { name: 'web' }, spec: { minAvailable: 2, selector: {} } });
    beforeRequest.set(`PATCH /api/v1/nodes/${kubelet!.name}/status`, addBudget);
    await hangWithPod(scenario, kubelet!);
    const { reason } = await nodeproof.untilEvent({ node: kubelet!.name, action: 'restore-ready', outcome: 'done' });
    expect(reason).toContain('disruption budget late-budget/web');
    const node = await scenario.untilNode(
      kubelet!.name,
      'lose the NoExecute taint',
      (now) => taintsOf(now).length === 1,
    );
    expect([taintsOf(node), isReady(node)]).toEqual([[FENCE], true]);
  });

  it.concurrent('makes an idle hung node NotReady, and Ready again on release', async (test) => {
    const scenario = await stage('idle', test);
    const kubelet = await scenario.addNode();
    await hangWithPod(scenario, kubelet);
    await scenario.untilNode(kubelet.name, 'be NotReady', (node) => !isReady(node));
    await nodeproof.untilEvent({ node: kubelet.name, action: 'fence', outcome: 'done' });
    await nodeproof.command('release', kubelet.name);
    await scenario.untilNode(
      kubelet.name,
      'be Ready and untainted',
      (now) => isReady(now) && taintsOf(now).length === 0,
    );
  });

  it('takes up its marks after a crash that lost its state, and sweeps the stray ones', async (test) => {
    test.onTestFailed(() => console.error(nodeproof.transcript()));
    const fenced = everFencedIn('crowd');
    const model = await scenarios.crowd!.node(fenced[0]!);
    const [probe] = await until('a probe to copy', async () => {
      const { items } = await plane.admin.get(PROBES);
      return items.length > 0 && items;
    });
    await nodeproof.stop('SIGKILL');
    rmSync(nodeproof.stateDir, { recursive: true });

    // What an earlier run could have left on a node that has nothing wrong with it.
    const stray = await Scenario.create(plane, 'stray');
    const { name } = await stray.addNode();
    const note = JSON.parse(model.metadata.annotations[FENCE_NOTE]);
    const annotations = {
      [FENCE_NOTE]: JSON.stringify(note),
      [GUARD_NOTE]: JSON.stringify({ ...note, rule: 'pressure-reset' }),
    };
    await plane.admin.patch(`/api/v1/nodes/${name}`, { metadata: { annotations } });
    const taints = [FENCE_NOTE, GUARD, 'example.com/theirs'].map((key) => ({ key, effect: 'NoSchedule' }));
    await stray.editTaints(name, () => taints);
    await plane.admin.post(PROBES, {
      metadata: { name: 'nodeproof-probe-left-behind', labels: probe.metadata.labels },
      spec: { ...probe.spec, nodeName: name },
    });

    // And a fence as 0.1.0 wrote it, on a node that still hangs.
    await stray.editTaints(fenced[0]!, (all) =>
      all.map((one) => (one.key === FENCE ? { ...one, key: FENCE_NOTE } : one)),
    );

    await nodeproof.watch();
    expect(taintsOf(await stray.untilNode(fenced[0]!, 'get the present key', isFenced))).not.toContain(FENCE_NOTE);
    const swept = await stray.untilNode(name, 'be clean', (node) => marksOn(node).length === 0);
    expect(taintsOf(swept)).toEqual(['example.com/theirs']);
    await until('the stray probe to go', async () => (await probesOn(plane, name)).length === 0);

    // The fences that it found count against the budget, and the veto still stands.
    await until('the rest of the crowd to be held again', () => heldByBudget('crowd').size >= 17);
    expect(everFencedIn('crowd')).toEqual(fenced);
    expect((await scenarios.crowd!.nodes()).filter(isFenced)).toHaveLength(3);
    expect(isFenced(await scenarios.veto!.node('veto-1'))).toBe(false);

    for (const { kubelets } of Object.values(scenarios)) for (const kubelet of kubelets) kubelet.recover();
    await until('every node to be Ready and clean', async () => {
      const { items } = await plane.admin.get('/api/v1/nodes');
      return items.every((node: any) => isReady(node) && marksOn(node).length === 0);
    });
    await until('every probe to go', async () => (await plane.admin.get(PROBES)).items.length === 0);
    expect(refusalsIn(audit)).toEqual([]);
  });

  it('alerts when a quota refuses its probe, and when a lower mode strands its taint', async (test) => {
    const scenario = await stage('stranded', test);
    const kubelet = await scenario.addNode();
    const quotas = '/api/v1/namespaces/nodeproof/resourcequotas';
    await plane.admin.post(quotas, { metadata: { name: 'none' }, spec: { hard: { pods: '0' } } });
    // The test cluster runs no quota controller.
    await plane.admin.patch(`${quotas}/none/status`, { status: { hard: { pods: '0' }, used: { pods: '0' } } });
    await hangWithPod(scenario, kubelet);
    expect((await nodeproof.untilEvent({ rule: 'test-pod-refused', state: 'firing' })).summary).toContain('quota');
    await plane.admin.delete(`${quotas}/none`);
    await nodeproof.untilEvent({ rule: 'test-pod-refused', state: 'resolved' });
    await nodeproof.untilEvent({ node: kubelet.name, action: 'fence', outcome: 'done' });

    await nodeproof.stop();
    writeFileSync(nodeproof.config, JSON.stringify({ ...SETTINGS, mode: 'observe' }));
    await nodeproof.watch();
    const { summary } = await nodeproof.untilEvent({ rule: 'taints-stranded', state: 'firing' });
    expect(summary).toContain(`kubectl taint nodes ${kubelet.name} ${FENCE}-`);
    expect((await nodeproof.status()).problems).toEqual([summary]);
    await nodeproof.command('release', '--all');
    await nodeproof.untilEvent({ rule: 'taints-stranded', state: 'resolved' });
  });
});
