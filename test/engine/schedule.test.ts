import { expect, it } from 'vitest';
import { ClusterError } from '../../shared/model/ports.js';
import { SnapshotSchedule } from '../../shared/runtime/schedule.js';
import { optionsOf, T0 } from './rig.js';

it.each<[string, { missed?: number[]; failing?: number[] }, number[]]>([
  ['no trouble', {}, [0, 5, 10]],
  ['a gap', { missed: [4, 5] }, [0, 6]],
  ['a failure', { failing: [2] }, [0, 3, 8]],
])('lists Nodes in time with %s', async (_name, { missed = [], failing = [] }, expected) => {
  const listed: number[] = [];
  let minute = 0;
  const clock = { nowMs: () => T0 + minute * 60_000 };
  const cluster = {
    ping: async () => {},
    listProbes: async () => [],
    listLeases: async () => (failing.includes(minute) ? Promise.reject(new ClusterError('unreachable', 'down')) : []),
    async listNodes() {
      listed.push(minute);
      return [];
    },
  };
  const schedule = new SnapshotSchedule({ cluster, clock }, optionsOf({}).settings, 'test');
  for (; minute <= 10; minute++) if (!missed.includes(minute)) await schedule.take(clock.nowMs());
  expect(listed).toEqual(expected);
});

it.each([
  ['asks again for Nodes that fail at once', { failures: 3, tookMs: 10 }, 4, 'ok'],
  ['gives up on Nodes that keep failing', { failures: 9, tookMs: 10 }, 4, 'unreachable'],
  ['does not wait twice for Nodes that time out', { failures: 1, tookMs: 15_000 }, 1, 'unreachable'],
])('%s', async (_name, { failures, tookMs }, expected, state) => {
  let lists = 0;
  const cluster = {
    ping: async () => {},
    listProbes: async () => [],
    listLeases: async () => [],
    listNodes: async () => (lists++ < failures ? Promise.reject(new ClusterError('unreachable', '503')) : []),
  };
  const clock = { nowMs: () => T0 + lists * tookMs };
  const taken = await new SnapshotSchedule({ cluster, clock }, optionsOf({}).settings, 'test').take();
  expect([lists, taken.at(-1)]).toMatchObject([expected, { kind: 'reach', state }]);
});

it('repeats a list of leases too, and says that it had to', async () => {
  let lists = 0;
  const cluster = {
    ping: async () => {},
    listProbes: async () => [],
    listLeases: async () => (lists++ === 0 ? Promise.reject(new ClusterError('unreachable', '503')) : []),
    listNodes: async () => [],
  };
  const taken = await new SnapshotSchedule(
    { cluster, clock: { nowMs: () => T0 } },
    optionsOf({}).settings,
    'test',
  ).take();
  expect(taken.filter(({ kind }) => kind === 'retried' || kind === 'reach')).toEqual([
    { kind: 'retried', atMs: T0 },
    { kind: 'reach', atMs: T0, state: 'ok' },
  ]);
});
