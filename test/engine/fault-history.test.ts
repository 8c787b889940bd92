import { expect, it } from 'vitest';
import { updateFaults } from '../../shared/remediation/index.js';
import { T0 } from './rig.js';

it.each([
  ['a late record of a taint that has been lifted', 1500, 1],
  ['a taint that was placed since', 20 * 60_000, 2],
])('counts %s, %i ms after the last, as fault %i', (_what, afterMs, length) => {
  const rule = 'kubelet-unresponsive';
  const ledger: any = {
    claims: { fence: { rule, atMs: T0 + afterMs, adopted: true, seen: true } },
    faults: [{ rule, mark: 'fence', atMs: T0, isOver: true }],
  };
  const faults = updateFaults(ledger, true, T0 + 30 * 60_000);
  expect([faults?.length, faults?.at(-1)?.isOver]).toEqual([length, false]);
});
