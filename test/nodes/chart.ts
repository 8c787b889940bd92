import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { CHART } from '../alerts/chart.js';
import { ControlPlane } from '../cluster/control-plane.js';
import { keepEvidence } from '../cluster/evidence.js';
import type { RealNode } from '../cluster/guest/real-node.js';
import { requirePrograms } from '../cluster/programs.js';
import { Scenario } from '../cluster/scenario.js';
import { until } from '../cluster/wait.js';
import { IMAGE, requireImage } from '../image/build.js';
import { Nodeproof } from '../live/nodeproof.js';
import { isFenced, marksOn, PROBES } from '../live/traces.js';
import { KUBELET_CONFIG, SETTINGS } from './settings.js';

const NAMESPACE = 'nodeproof-system';
const LEASE = '/apis/coordination.k8s.io/v1/namespaces/nodeproof/leases/nodeproof';
/** A guest reaches only the API server, so each has a receiver of its own, at its pods' gateway. */
const RECEIVER = 'http://203.0.113.1:8080/cgi-bin/page';

async function prepare({ guest }: RealNode): Promise<void> {
  await guest.run('mkdir -p /run/www/cgi-bin; touch /run/pages');
  const script = [
    '#!/bin/sh',
    'head -c "$CONTENT_LENGTH" >>/run/pages',
    'echo >>/run/pages',
    "printf 'Content-Type: text/plain\\r\\n\\r\\n'",
  ];
  await guest.writeFile('/run/www/cgi-bin/page', script.join('\n'));
  await guest.run('chmod +x /run/www/cgi-bin/page; httpd -p 8080 -h /run/www');
  // This takes longer than the shell waits.
  await guest.run(
    "setsid sh -c 'ctr -n k8s.io images import /dev/vda; echo $? >/run/imported' >/run/import.log 2>&1 &",
  );
  const status = await until(
    'the image',
    async () => (await guest.run('cat /run/imported 2>/dev/null || true')).trim(),
    {
      timeoutMs: 20 * 60_000,
      everyMs: 5000,
    },
  );
  expect(status, await guest.run('cat /run/import.log')).toBe('0');
}

it(
  'the chart runs its image, is steered from a laptop, outlives its leader, upgrades and leaves nothing',
  async () => {
    const imageArchive = requireImage();
    const plane = await ControlPlane.start();
    onTestFinished(() => plane.stop());
    process.stderr.write(`The logs of this run will be in ${keepEvidence(plane, 'chart')}\n`);
    const scenario = await Scenario.create(plane, 'chart');
    const nodes = await Promise.all(
      [1, 2, 3].map(() => scenario.addRealNode({ config: KUBELET_CONFIG, imageArchive })),
    );
    await Promise.all(nodes.map(prepare));

    const subscriptions = [{ webhook: RECEIVER }];
    const values = {
      image: { ...IMAGE, pullPolicy: 'Never' },
      settings: { ...SETTINGS, alerts: { subscriptions } },
      onCall: { groups: ['sre'] },
    };
    const helm = (...args: string[]) =>
      promisify(execFile)(
        requirePrograms('helm').helm,
        [...args, '--namespace', NAMESPACE, '--wait', '--timeout', '15m'],
        {
          env: { KUBECONFIG: plane.adminKubeconfig, HOME: join(plane.dir, 'helm') },
        },
      );
    const chart = ['nodeproof', CHART, '--set-json', JSON.stringify(values)];
    await helm('install', ...chart, '--create-namespace');

    const [cli, kubeconfig] = [new Nodeproof(plane, {}), await plane.kubeconfig('ann', ['sre'])];
    async function ann(...args: string[]): Promise<any> {
      const { stdout, stderr } = await cli.run(...args, '--json', '--kubeconfig', kubeconfig);
      if (!stdout) throw new Error(stderr);
      return JSON.parse(stdout);
    }
    const waitFor = <T>(what: string, check: () => Promise<T>) =>
      until(what, check, { ...scenario.patience, everyMs: 3000 });
    const listReplicas = async (): Promise<any[]> =>
      (await plane.admin.get(`/api/v1/namespaces/${NAMESPACE}/pods`)).items;
    async function findLeader(): Promise<RealNode | undefined> {
      const [name] = (await plane.admin.get(LEASE)).spec.holderIdentity?.split('_') ?? [];
      const pod = (await listReplicas()).find(({ metadata }) => metadata.name === name);
      return nodes.find((node) => node.name === pod?.spec.nodeName);
    }
    async function hangUntilFenced(node: RealNode, pod: string, meanwhile?: () => Promise<unknown>): Promise<void> {
      await node.hang();
      await meanwhile?.();
      await scenario.createPod(pod, { on: node.name });
      await scenario.untilNode(node.name, 'be fenced', isFenced);
    }
    const hosts = (await listReplicas()).map(({ spec }) => spec.nodeName);
    expect(new Set(hosts).size).toBe(2);
    const [spare, leader] = [nodes.find(({ name }) => !hosts.includes(name))!, (await findLeader())!];

    await hangUntilFenced(spare, 'first');
    const isPage = ({ node, rule, state }: any) =>
      [node, rule, state].join() === `${spare.name},kubelet-unresponsive,firing`;
    await waitFor('the page', async () => {
      const lines = (await leader.guest.run('cat /run/pages')).split('\n').filter((line) => line.endsWith('}'));
      return lines.map((line) => JSON.parse(line)).some(isPage);
    });

    expect(await ann('pause', '--reason', 'looking')).toMatchObject({ paused: { by: 'ann' } });
    const silenced = await ann('silence', '--node', spare.name, '--for', '2h', '--reason', 'known');
    expect(silenced).toMatchObject({ silences: [{ node: spare.name, by: 'ann' }] });
    await ann('release', spare.name);
    await scenario.untilNode(spare.name, 'be released', (node) => !isFenced(node));
    await spare.recover();
    expect(await ann('resume')).toMatchObject({ paused: null });

    // A hung kubelet's containers run on, and the leader would fence its own node. So it dies too, and is not started again.
    await hangUntilFenced(leader, 'second', () => leader.guest.run('kill -9 $(pidof node)'));
    expect([leader, undefined]).not.toContain(await findLeader());
    await leader.recover();
    await scenario.untilNode(leader.name, 'have no mark', (node) => marksOn(node).length === 0);

    const before = (await listReplicas()).map(({ metadata }) => metadata.name);
    await helm('upgrade', ...chart, '--set', 'settings.guards.coolDownSeconds=1');
    await waitFor('a new leader', async () => {
      const { watch, problems } = await ann('status');
      return problems.length === 0 && !before.includes(watch.leader.split('_')[0]);
    });
    expect((await ann('status')).silences).toEqual(silenced.silences);

    // The uninstall must find something to lift.
    const busy = (await listReplicas()).flatMap(({ metadata, spec }) =>
      metadata.deletionTimestamp ? [] : spec.nodeName,
    );
    await hangUntilFenced(nodes.find(({ name }) => !busy.includes(name))!, 'third');
    await helm('uninstall', 'nodeproof');
    const marks = (await scenario.nodes()).flatMap(marksOn);
    // Only a kubelet can replace the reason of the Ready=True that took our Ready=False back.
    expect(marks.filter((mark) => !mark.startsWith('Ready NodeproofRestored'))).toEqual([]);
    expect((await plane.admin.get(PROBES)).items).toEqual([]);
  },
  90 * 60_000,
);
