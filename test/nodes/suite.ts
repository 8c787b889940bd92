import { afterAll, beforeAll, describe, expect, it, type TestContext } from 'vitest';
import type { SettingsInput } from '../../shared/config/settings.js';
import { AuditLog } from '../cluster/audit-log.js';
import { ControlPlane } from '../cluster/control-plane.js';
import { keepEvidence } from '../cluster/evidence.js';
import { requireDiskImage } from '../cluster/guest/disk-image.js';
import { isReady, Scenario, taintsOf } from '../cluster/scenario.js';
import { Snapshots } from '../cluster/snapshots.js';
import { Nodeproof } from '../live/nodeproof.js';
import { PROBES, refusalsIn } from '../live/traces.js';
import { repairSandboxFault, SANDBOX_FAULTS, type SandboxFault, spareFullNode } from './cannot-start.js';
import { findByCanary, findBySmokeTest, findHangWithNoLog } from './check.js';
import { repairDeadNode, showDeadNode } from './dead-node.js';
import { breakNewPods, loseDns } from './decoys.js';
import { keepProtectedPod, recoverBeforeReplacement, releaseIdleNode, repairHang, showHang } from './hang.js';
import { drainAndReboot, refuseWrites } from './healthy.js';
import { Lanes, type Needs } from './lanes.js';
import { repairPressureReset, showPressureReset } from './pressure.js';
import { replaceHungNode, startRebootService } from './replace.js';
import { SETTINGS, WITH_QUICK_CANARY, WITH_SMOKE_TEST } from './settings.js';
import { repairSilence, showSilence } from './silence.js';
import { repairSmokeFault, SMOKE_FAULTS, type SmokeFault } from './smoke.js';
import { type Stage, secondsSince, waitFor } from './stage.js';

let plane: ControlPlane;
let audit: AuditLog;
let pool: Scenario;
let lanes: Lanes;
let nodeproof: Nodeproof;
let namespaces = 0;

beforeAll(async () => {
  requireDiskImage();
  plane = await ControlPlane.start();
  process.stderr.write(`The logs of this run will be in ${keepEvidence(plane, 'nodes')}\n`);
  await Snapshots.start(plane);
  audit = new AuditLog(plane.auditLog);
  pool = await Scenario.create(plane, 'real');
  lanes = new Lanes(pool);
});
afterAll(() => plane?.stop());

async function clear(stage: Stage): Promise<void> {
  const { scenario, node } = stage;
  await plane.admin.delete(`/api/v1/namespaces/${scenario.name}`);
  await waitFor(stage, 'its pods to go', async () => (await scenario.pods()).length === 0);
  await scenario.untilNode(node.name, 'be healthy', (now) => isReady(now) && taintsOf(now).length === 0);
}

/** Plays in the first lane that suits it, beside the others of its group. */
function play(title: string, needs: Needs, script: (stage: Stage) => Promise<void>): void {
  it.concurrent(title, async ({ annotate }: TestContext) => {
    const booting = lanes.peer();
    const misses: string[] = [];
    await lanes.use(needs, async (node) => {
      const [peer, scenario] = await Promise.all([booting, pool.share(`scenario-${++namespaces}`)]);
      const say = (news: string) =>
        process.stderr.write(`${new Date().toISOString()} ${scenario.name} on ${node.name} ${news}\n`);
      const stage: Stage = {
        ...{ scenario, node, peer, lanes, audit, nodeproof, startMs: Date.now() },
        note(text) {
          say(`notes: ${text}`);
          return annotate(text);
        },
        expectWithin(what, seconds, most) {
          if (seconds > most) misses.push(`${what} took ${seconds} s, and has ${most}`);
        },
      };
      say(`begins: ${title}`);
      try {
        await script(stage);
        await clear(stage);
        say(`ended after ${secondsSince(stage.startMs)} s`);
      } catch (error) {
        say(`failed: ${error}\n${nodeproof?.transcript(node.name) ?? ''}`);
        await plane.admin.delete(`/api/v1/namespaces/${scenario.name}`).catch(() => {});
        throw error;
      }
    });
    expect(misses).toEqual([]);
  });
}

/** Runs a watch for the length of a group. */
function watchWith(readSettings: () => SettingsInput, feed?: string[]): void {
  beforeAll(async () => {
    nodeproof = await Nodeproof.install(plane, readSettings());
    await nodeproof.watch({ feed });
  });
  afterAll(async () => {
    const exitCode = await nodeproof.stop();
    // A watch leaves its test pods for the next, and the next group may have none.
    await plane.admin.delete(PROBES);
    expect(exitCode).toBe(0);
    const peer = await lanes.peer();
    expect(nodeproof.events({ state: 'firing' }).filter(({ node }) => !node || node === peer.name)).toEqual([]);
    expect(refusalsIn(audit)).toEqual([]);
  });
}

/** For a scenario that must have the cluster to itself, and that starts with no watch. */
function playAlone(title: string, settings: SettingsInput, script: (stage: Stage) => Promise<void>): void {
  describe('check:', () => {
    beforeAll(async () => {
      nodeproof = await Nodeproof.install(plane, settings);
    });
    afterAll(() => nodeproof.stop());
    play(title, { verbosity: 2 }, script);
  });
}

const USUAL = { version: 'v1.34.3', verbosity: 2 } as const;
const PEER = { peer: true } as const;

function playSandboxFault(fault: SandboxFault): void {
  play(`a node with ${fault.name} is tainted until it is mended`, {}, (stage) => repairSandboxFault(stage, fault));
}

function playSmokeFault(fault: SmokeFault): void {
  play(`a node with ${fault.name} fails its smoke test, and is tainted until it is mended`, PEER, (stage) =>
    repairSmokeFault(stage, fault),
  );
}

// The groups that matter most come first. Within one, lanes are given out in the order below: the longest first, and
// those that start many pods between those that wait.

describe('no log:', () => {
  watchWith(() => WITH_SMOKE_TEST, []);

  play('a hung node with a protected pod stays Ready, and has it ten minutes later', USUAL, keepProtectedPod);
  for (const verbosity of [0, 2] as const)
    play(
      `a hang at verbosity ${verbosity} is fenced in 55 s, until it ends`,
      { ...PEER, ...USUAL, verbosity },
      (stage) => repairHang(stage, verbosity),
    );
  play('an idle hung node goes NotReady, and release makes it Ready', { verbosity: 2 }, releaseIdleNode);
  play('a DNS outage blames no node', PEER, loseDns);
  play('bad rollouts and a missing Secret that three Deployments share blame no node', PEER, breakNewPods);
  SMOKE_FAULTS.forEach(playSmokeFault);
});

playAlone('--probe finds each idle node that fails a smoke test', WITH_SMOKE_TEST, findBySmokeTest);

describe('log and replace:', () => {
  let reboots: Awaited<ReturnType<typeof startRebootService>>;
  beforeAll(async () => {
    reboots = await startRebootService(plane);
  });
  watchWith(() => ({ ...SETTINGS, replace: reboots.settings }));

  play('a hung node is drained and power-cycled through the webhook', USUAL, (stage) =>
    replaceHungNode(stage, reboots.requests),
  );
  play(
    'a restart under pressure lets no pod onto a full disk, and no canary taints the node',
    USUAL,
    repairPressureReset,
  );
  play('a hang at verbosity 0 that ends in time keeps its machine', { verbosity: 0 }, recoverBeforeReplacement);
  play('a silent 1.32.2 kubelet is nudged, and goes on reporting', { version: 'v1.32.2' }, repairSilence);
  play('a full node gets no taint from a canary, and loses no pod to it', {}, spareFullNode);
  play('a long preStop hook, a drain and a reboot get no finding', {}, drainAndReboot);
  SANDBOX_FAULTS.forEach(playSandboxFault);
  play('refused writes get a warning and no fence', {}, refuseWrites);
  play('a dead node has its pod taken out of a Service until it is back', {}, repairDeadNode);
});

playAlone('--probe finds each idle node that cannot start pods', WITH_QUICK_CANARY, findByCanary);
playAlone('it names a hung node and no other, and a watch that starts later fences it', SETTINGS, findHangWithNoLog);

describe('harm:', () => {
  play('a restart under pressure lets a waiting pod onto a full disk', USUAL, showPressureReset);
  play('a hang at verbosity 0 leaves the node Ready and taking pods', { verbosity: 0 }, showHang);
  play('a silent 1.32.2 kubelet leaves the node Ready', { version: 'v1.32.2' }, showSilence);
  play('a dead node keeps its pod in a Service', {}, showDeadNode);
  play('a hang at verbosity 2 leaves the node Ready and taking pods', { verbosity: 2 }, showHang);
});
