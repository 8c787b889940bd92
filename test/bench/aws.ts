import { parseArgs } from 'node:util';
import { MINUTE_MS } from '../../shared/model/time.js';
import { printBill } from './aws/bill.js';
import { printLimits, printSharedLimits } from './aws/limits.js';
import { Rig } from './aws/rig.js';

// The bill, our own latency, and the margins to AWS's limits. docs/cost.md gives the method.
// npx tsx test/bench/aws.ts [bill] [latency] [storm] [--nodes 5000] [--starts 10] [--deliveries 1.3] [--memory 1769]
//   [--no-log] [--minutes 30]

const option = { type: 'string' } as const;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    nodes: option,
    starts: option,
    deliveries: option,
    memory: option,
    minutes: option,
    'no-log': { type: 'boolean' },
  },
});
const nodes = Number(values.nodes ?? 5000);
const startsPerSecond = Number(values.starts ?? nodes / 500);
/** Unfiltered: a lease renewal of 1.2 KB for each node every 10 s, and about 70 KB for each pod's life. */
const logBytesPerSecond = nodes * 120 + startsPerSecond * 70_000;
/** Two API servers, whose logs are each flushed every 5 s or at 1 MB. */
const deliveriesPerSecond = Number(values.deliveries ?? Math.max(2 / 5, logBytesPerSecond / 1e6));
const LATENCY_SAMPLES = 500;
/** Whole periods of the list of Nodes, and short of the first checkpoint. */
const minutes = Number(values.minutes ?? 30);
/** Until the first lists of Nodes have been judged. */
const WARM_UP_MS = 6 * MINUTE_MS;

const rig = await Rig.start({
  nodes,
  startsPerSecond,
  deliveriesPerSecond,
  auditLog: !values['no-log'],
  memoryMb: Number(values.memory) || undefined,
});
const { meter, fleet } = rig;
try {
  console.log(
    `${nodes} nodes, ${nodes * fleet.podsPerNode} pods, ${startsPerSecond} pod starts and ${values['no-log'] ? 'no' : deliveriesPerSecond} log deliveries a second`,
  );
  await rig.runFor(WARM_UP_MS);
  for (const [name, measure] of Object.entries({ bill, latency, storm })) {
    [meter.counts, meter.peaks] = [{}, {}];
    if (positionals.length === 0 || positionals.includes(name)) await measure();
  }
} finally {
  rig.stop();
}

/** A steady stretch, scaled to an hour, and then one cold start of evaluate and one checkpoint. */
async function bill(): Promise<void> {
  // It lists all pods again after each cold start, which here comes more often than Lambda's do.
  rig.lambda('snapshot').recycle();
  await rig.runFor(minutes * MINUTE_MS);
  if (meter.alerts > 0 || meter.counts.checkpointBytes) {
    throw new Error(`The stretch should have no alert and no checkpoint: ${JSON.stringify(meter.counts)}`);
  }
  meter.counts = Object.fromEntries(Object.entries(meter.counts).map(([name, n]) => [name, (n * 60) / minutes]));
  // Lambda replaces a container every hour or two.
  rig.lambda('evaluate').recycle();
  await rig.wake();
  const hour = { ...meter.counts };
  hour.checkpointBytes = await rig.measureCheckpoint();
  // It is paid for twice, to write and to delete.
  hour.writeUnits! += 2 * Math.ceil(hour.checkpointBytes / 1024);
  printBill(hour, rig.resources);
  const seconds = rig.snapshotSeconds.slice(-minutes).map((each) => each.toFixed(1));
  console.log(`Seconds of each snapshot, from its cold start on: ${seconds.join(', ')}`);
  printLimits(rig);
  printSharedLimits(hour, nodes);
}

/** From handing ingest the record of a node's disk pressure, to the guard taint's arrival at the API server. */
async function latency(): Promise<void> {
  const samplesMs: number[] = [];
  // The budget for guard taints is half of the nodes.
  for (const node of fleet.names.slice(0, Math.min(LATENCY_SAMPLES, Math.floor(nodes * 0.4)))) {
    await rig.runFor(1);
    for (const name of ['evaluate', 'remediate'] as const) while (meter.queues[name].length > 0) await rig.poll(name);
    // Dated before the feed's settling time, so that the engine acts on it in the step that brings it.
    fleet.press(node, rig.nowMs - 10_000);
    const invocations = [...(await rig.deliver()), await rig.poll('evaluate')];
    fleet.writesAtMs.length = 0;
    const fromMs = performance.now();
    await rig.poll('remediate');
    if (fleet.writesAtMs.length === 0) throw new Error(`${node} was not guarded`);
    samplesMs.push(invocations.reduce((sum, { wallMs }) => sum + wallMs, fleet.writesAtMs[0]! - fromMs));
  }
  // The first finds remediate cold.
  const warmMs = samplesMs.slice(1).sort((a, b) => a - b);
  const at = (share: number) => warmMs[Math.ceil(warmMs.length * share) - 1]!.toFixed(0);
  console.log(
    `\nOur own time from event to API write, over ${warmMs.length} repairs: P50 ${at(0.5)} ms, P99 ${at(0.99)} ms`,
  );
}

async function storm(): Promise<void> {
  const failedAtMs = rig.nowMs;
  const hung = fleet.hangMost(failedAtMs);
  while (fleet.fenced < hung && rig.nowMs < failedAtMs + 15 * MINUTE_MS) {
    await rig.runFor(15_000);
    const { 'events Action Request': requests = 0 } = meter.counts;
    console.error(
      `${Math.round((rig.nowMs - failedAtMs) / 1000)} s: ${requests} requests, ${meter.queues.remediate.length} waiting, ${fleet.fenced} fenced`,
    );
  }
  const outcome = `${fleet.fenced} fenced within ${Math.round((rig.nowMs - failedAtMs) / 1000)} s`;
  await rig.runFor(MINUTE_MS);
  const findings = meter.counts['events Finding'] ?? 0;
  console.log(
    `\n${hung} kubelets hang, with every guard off: ${outcome}, ${findings} findings, ${meter.alerts} alerts`,
  );
  printLimits(rig);
}
