import { expect, it } from 'vitest';
import { Engine } from '../../shared/engine/engine.js';
import type { Observation } from '../../shared/model/observation.js';
import { factsOf, healthy, optionsOf, T0 } from './rig.js';

const BOUND_AT = 330;
const NODES = new Map(['n0', 'n1', 'n2'].map((name) => [name, factsOf()]));

/** The second at which a pod that n0 ignores becomes a finding. Each letter is a minute's snapshot, and `x` fails. */
function findHang(minutes: string, retriedSeconds: readonly number[] = []): number | undefined {
  const engine = new Engine({ ...optionsOf({}), auditLog: false }, 'live');
  const boundAtMs = T0 + BOUND_AT * 1000;
  const listPods = (atMs: number, complete: boolean): Observation => {
    const pod = { pod: 'shop/web', phase: 'Pending', acknowledged: false, ready: false, containersReady: false };
    return { kind: 'pods', atMs, node: 'n0', complete, pods: atMs < boundAtMs ? [] : [{ ...pod, boundAtMs }] };
  };
  for (let second = 0; second < minutes.length * 60; second++) {
    const atMs = T0 + second * 1000;
    const seen: Observation[] = [];
    if (second % 60 === 0 && minutes[second / 60] === 'x') seen.push({ kind: 'reach', atMs, state: 'unreachable' });
    else if (second % 60 === 0) seen.push(...healthy(NODES, atMs), listPods(atMs, false));
    if (retriedSeconds.includes(second)) seen.push({ kind: 'retried', atMs });
    for (const one of seen) engine.observe(one);
    for (const output of engine.evaluate(atMs)) {
      if (output.type === 'finding' && output.rule === 'kubelet-unresponsive') return second;
      if (output.type !== 'request') continue;
      engine.observe(listPods(atMs, true));
      engine.observe({ kind: 'acted', atMs, node: output.node, id: output.id, outcome: 'done', detail: '' });
    }
  }
  return undefined;
}

it.each([
  ['never fails', '..........', 390, 395],
  ['fails once, which gives the kubelet its full time again', '......x...', 480, 485],
  ['fails every second time', '.x'.repeat(15), 480, 660],
  ['fails two times in three', '.xx'.repeat(10), 540, 780],
  ['fails now and then, and is then down for long', '..x...x.xxxx......', 780, 785],
])('a hang is found when the API server %s', (_name, minutes, earliest, latest) => {
  const second = findHang(minutes);
  expect(second).toBeGreaterThanOrEqual(earliest);
  expect(second).toBeLessThanOrEqual(latest);
});

it.each([
  ['before the pod was bound', [200, 250, 300], 390],
  ['once', [340], 450],
  ['again and again', [340, 360, 420, 480, 540], 510],
])('a kubelet gets more time, within a limit, if calls had to be repeated %s', (_name, retriedSeconds, deadline) => {
  // The read at the deadline is judged a second later.
  expect(findHang('.'.repeat(15), retriedSeconds)).toBe(deadline + 1);
});
