import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { StateDir } from '../../shared/adapters/watch/state-dir.js';
import type { Status } from '../../shared/model/status.js';
import { folderOf } from '../adapters/files/scratch.js';
import { Rig } from '../engine/rig.js';
import { nodeproof } from './run.js';

const STANDBY = { state: 'standby', leader: 'other-host', clockOffsetMs: 0 } as const;

function write(folder: string, fields: Partial<Status>): void {
  new StateDir(folder, 'prod').writeStatus({ ...new Rig().engine.status(Date.now()), cluster: 'prod', ...fields });
}

it('waits for a status that is newer than the command', async () => {
  const folder = folderOf({});
  write(folder, { watch: STANDBY });
  const answer = nodeproof('status', '--json', '--state-dir', folder);
  await sleep(2500);
  write(folder, { watch: { ...STANDBY, state: 'active' } });
  expect(JSON.parse((await answer).stdout).watch.state).toBe('active');
});

it.each([
  'silence --lift 3f9a1c2e',
  'silence --node db-1 --for 1h --reason disk',
  'release db-1',
  'approve db-1',
  'pause',
])('%s names the leader, where the watch stands by', async (command) => {
  const folder = folderOf({});
  write(folder, { watch: STANDBY });
  const timer = setInterval(() => write(folder, { watch: STANDBY }), 200);
  onTestFinished(() => clearInterval(timer));
  expect(await nodeproof(...command.split(' '), '--state-dir', folder)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('stands by. Give --context to reach other-host'),
  });
});
