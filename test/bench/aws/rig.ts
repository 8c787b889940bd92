import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { Bus } from '../../../shared/adapters/aws/bus.js';
import { DynamoStore } from '../../../shared/adapters/aws/store.js';
import { compress, Table } from '../../../shared/adapters/aws/table.js';
import { settingsSchema } from '../../../shared/config/settings.js';
import type { Observation } from '../../../shared/model/observation.js';
import type { FunctionName } from '../../../shared/model/stack.js';
import { Evaluator } from '../../../shared/runtime/evaluator.js';
import { createAuthority } from '../../cluster/authority.js';
import { arnOf } from '../../e2e/aws/calls.js';
import { sqsEventOf } from '../../e2e/aws/event-source.js';
import { Gateway, jsonReply } from '../../e2e/aws/gateway.js';
import { type Invocation, type Lambda, lambdasOf } from '../../e2e/aws/lambda.js';
import { type Maker, Resources } from '../../e2e/aws/resources.js';
import { logPayloadOf } from '../../e2e/aws/stack.js';
import { type Assembly, synth } from '../../e2e/aws/synth.js';
import { Fleet } from './fleet.js';
import { Meter } from './meter.js';

/** Assumed, since nothing here ran on AWS. Calls to AWS are counted as if none overlapped. */
export const ROUND_TRIP_MS: Record<string, number> = {
  dynamodb: 8,
  events: 25,
  sqs: 15,
  sns: 30,
  eks: 100,
  kubernetes: 20,
};
/** Lambda gives a function one whole core at this size, and a share of one below it. */
const MB_PER_CORE = 1769;
/** Remediate works on this many nodes at once. */
const PARALLEL_NODES = 5;
const PODS_PER_NODE = 30;

/** Every guard is off, so that a failure of all nodes makes as much work as it can. */
const SETTINGS = {
  mode: 'enforce' as const,
  rules: { 'fleet-silence': { enabled: false } },
  guards: { budgets: { cluster: '100%', zone: '100%', pool: '100%' }, breaker: { minNodes: 1_000_000 } },
};

export interface Workload {
  readonly nodes: number;
  readonly startsPerSecond: number;
  readonly deliveriesPerSecond: number;
  readonly auditLog: boolean;
  readonly memoryMb?: number | undefined;
}

/** The template's own bundles on Node 24, on a clock that we move, between a `Meter` and a `Fleet`. */
export class Rig {
  /** The billed time of each scheduled snapshot, with its catch-up. */
  readonly snapshotSeconds: number[] = [];
  nowMs = Math.ceil(Date.now() / 3_600_000) * 3_600_000;
  readonly meter = new Meter(() => this.nowMs + this.#waitedMs);
  readonly fleet: Fleet;
  assembly!: Assembly;
  resources!: Resources;
  #lambdas: Lambda[] = [];
  #gateway!: Gateway;
  #closeApi = () => {};
  /** The round trips of the invocation that is running. */
  #waitedMs = 0;
  #overlap = 1;
  #nextTickMs = this.nowMs;
  /** When each queue's function is free again. */
  readonly #freeAtMs = { evaluate: 0, remediate: 0, notify: 0 };

  private constructor(readonly workload: Workload) {
    this.fleet = new Fleet(workload.nodes, PODS_PER_NODE, workload.startsPerSecond, this.nowMs);
  }

  static async start(workload: Workload): Promise<Rig> {
    const rig = new Rig(workload);
    await rig.#start();
    return rig;
  }

  stop(): void {
    for (const lambda of this.#lambdas) lambda.recycle();
    this.#gateway.stop();
    this.#closeApi();
    this.assembly.remove();
  }

  lambda(name: FunctionName): Lambda {
    return this.#lambdas.find(({ properties }) => properties.Description.startsWith(`nodeproof ${name}`))!;
  }

  async invoke(name: FunctionName, event: unknown): Promise<Invocation & { billedMs: number }> {
    const { meter } = this;
    const lambda = this.lambda(name);
    lambda.aheadMs = this.nowMs - Date.now();
    const invocation = await lambda.run(event);
    if (invocation.error || invocation.result?.batchItemFailures?.length || this.#gateway.denied.length > 0) {
      throw new Error(`${name} failed: ${this.#gateway.denied} ${lambda.logs.slice(-3).join('\n')}`);
    }
    const { MemorySize } = lambda.properties;
    const cpuMs = invocation.cpuMs + (invocation.importMs ?? 0);
    const billedMs = Math.ceil(cpuMs * Math.max(1, MB_PER_CORE / MemorySize) + this.#waitedMs);
    [this.#waitedMs, this.#overlap] = [0, 1];
    this.#gateway.calls.length = 0;
    meter.add('invocations', 1);
    meter.add('billedSeconds', billedMs / 1000);
    meter.add('gbSeconds', (billedMs / 1000) * (MemorySize / 1024));
    meter.add(`gbSeconds ${name}`, (billedMs / 1000) * (MemorySize / 1024));
    meter.add(
      'logBytes',
      lambda.logs.splice(0).reduce((sum, line) => sum + line.length + 26, 0),
    );
    meter.peak(`${name} seconds`, billedMs / 1000);
    meter.peak(`${name} MB`, invocation.peakMb);
    return { ...invocation, billedMs };
  }

  /** Hands the log so far to ingest, in payloads of at most 1 MB. */
  async deliver(): Promise<Invocation[]> {
    const payloads: string[][] = [];
    let bytes = Number.POSITIVE_INFINITY;
    for (const record of this.fleet.recordsUntil(this.nowMs)) {
      if (bytes + record.length > 1_000_000) bytes = payloads.push([]) && 0;
      bytes += record.length;
      payloads.at(-1)!.push(record);
    }
    if (!this.workload.auditLog) return [];
    const invocations = [];
    for (const records of payloads) {
      invocations.push(
        await this.invoke('ingest', logPayloadOf('/aws/eks/bench/cluster', 'kube-apiserver-audit-1', records)),
      );
    }
    this.meter.add('deliveries', payloads.length);
    return invocations;
  }

  /** Hands one batch to a queue's function. */
  poll(name: keyof Meter['queues']): Promise<Invocation & { billedMs: number }> {
    const bodies = this.meter.take(name, this.#mappingOf(name).BatchSize);
    this.#overlap = name === 'remediate' ? Math.min(PARALLEL_NODES, bodies.length) : 1;
    const Attributes = { ApproximateReceiveCount: '1' };
    return this.invoke(
      name,
      sqsEventOf(bodies.map((Body, n) => ({ MessageId: `${n}`, ReceiptHandle: '-', Body, Attributes }))),
    );
  }

  async wake(): Promise<void> {
    this.meter.queues.evaluate.push(
      JSON.stringify({ source: 'nodeproof', 'detail-type': 'Wake', detail: { version: 1, cluster: 'bench' } }),
    );
    await this.poll('evaluate');
  }

  /** The bytes that a checkpoint would take now. */
  async measureCheckpoint(): Promise<number> {
    const settings = settingsSchema.parse(SETTINGS);
    const clock = { nowMs: () => this.nowMs };
    const table = new Table(new DynamoDBClient(this.#gateway.config), this.resources.ofType('DynamoDB::Table')[0]!.Ref);
    const ports = { store: new DynamoStore(table, clock), clock, publisher: { publish: async () => {} } };
    const engine = await new Evaluator({ cluster: 'bench', settings, rules: [], onRuleError() {} }, ports).read();
    return compress(engine.save()).length;
  }

  /** A function takes its next batch only when its billed time has passed, so queues build up as they would. */
  async runFor(durationMs: number): Promise<void> {
    const { meter } = this;
    for (const endMs = this.nowMs + durationMs; this.nowMs < endMs; ) {
      const nextMs = this.nowMs + 1000 / this.workload.deliveriesPerSecond;
      await this.deliver();
      if (this.nowMs >= this.#nextTickMs) {
        const { billedMs } = await this.invoke('snapshot', { time: new Date(this.#nextTickMs).toISOString() });
        this.snapshotSeconds.push(billedMs / 1000);
        this.#nextTickMs += 60_000;
      }
      for (const { body } of meter.timers.filter(({ dueMs }) => dueMs <= this.nowMs)) {
        meter.queues[body.includes('"deadline"') ? 'remediate' : 'notify'].push(body);
      }
      meter.timers = meter.timers.filter(({ dueMs }) => dueMs > this.nowMs);
      for (;;) {
        const names = (['evaluate', 'remediate', 'notify'] as const).filter((name) => meter.queues[name].length > 0);
        const [name] = names.sort((a, b) => this.#freeAtMs[a] - this.#freeAtMs[b]);
        if (!name || this.#freeAtMs[name] >= nextMs) break;
        this.nowMs = Math.max(this.nowMs, this.#freeAtMs[name]);
        meter.peak(`${name} backlog`, meter.queues[name].length);
        const { billedMs } = await this.poll(name);
        this.#freeAtMs[name] = this.nowMs + billedMs / (this.#mappingOf(name).ScalingConfig?.MaximumConcurrency ?? 1);
      }
      this.nowMs = nextMs;
    }
  }

  #mappingOf(name: FunctionName): any {
    return this.resources
      .propertiesOf('Lambda::EventSourceMapping')
      .find(({ FunctionName }) => FunctionName === this.lambda(name).name);
  }

  async #start(): Promise<void> {
    const { fleet, meter } = this;
    const { memoryMb, auditLog } = this.workload;
    this.assembly = synth({ ...SETTINGS, clusters: [{ name: 'bench', memoryMb, auditLog }] });
    const gateway = await Gateway.start();
    this.#gateway = gateway;
    const named =
      (service: string, prefix = ''): Maker =>
      async ({ Name }, name) => ({ Ref: Name ?? name, Arn: arnOf(service, prefix + (Name ?? name)) });
    const makers: Record<string, Maker> = {
      'DynamoDB::Table': named('dynamodb', 'table/'),
      'Events::EventBus': named('events', 'event-bus/'),
      'SNS::Topic': async (_, name) => ({ Ref: arnOf('sns', name) }),
      'SQS::Queue': async (_, name) => ({ Ref: `${gateway.url}/0/${name}`, QueueName: name, Arn: arnOf('sqs', name) }),
    };
    this.resources = new Resources(
      this.assembly.template,
      'Bench',
      new Proxy(makers, { get: (_, type: string) => makers[type] ?? named('other') }),
    );
    await this.resources.makeAll();
    this.#lambdas = lambdasOf(this.resources, gateway, this.assembly.dir);
    for (const lambda of this.#lambdas) lambda.timeoutMs = 3_600_000;

    const authority = await createAuthority(this.assembly.dir);
    const api = createServer(
      { ...(await authority.issue('api')), keepAliveTimeout: 600_000 },
      async (request, response) => {
        const body = fleet.answer(request, JSON.parse((await text(request)) || '{}'), this.nowMs);
        // A page of Nodes takes an API server far longer than one object does.
        this.#waitedMs +=
          ROUND_TRIP_MS.kubernetes! / this.#overlap +
          ((body as any)?.items?.length ?? 0) * (request.url!.includes('/nodes') ? 1 : 0.1);
        // The three watches stay open side by side.
        if (/pods.*watch=/.test(request.url!) && String(body).includes('"BOOKMARK"'))
          this.#waitedMs += 1000 * Number(/timeoutSeconds=(\d+)/.exec(request.url!)![1]);
        response
          .writeHead(body ? 200 : 404, { date: new Date(this.nowMs).toUTCString() })
          .end(typeof body === 'string' ? body : JSON.stringify(body ?? { kind: 'Status', reason: 'NotFound' }));
      },
    );
    await new Promise<void>((resolve) => api.listen(0, '127.0.0.1', resolve));
    this.#closeApi = () => api.close().closeAllConnections();
    const endpoint = `https://127.0.0.1:${(api.address() as AddressInfo).port}`;
    const cluster = {
      arn: arnOf('eks', 'cluster/bench'),
      endpoint,
      certificateAuthority: { data: Buffer.from(authority.cert).toString('base64') },
    };
    gateway.intercept((call) => {
      if (call.caller !== 'operator') this.#waitedMs += ROUND_TRIP_MS[call.action.split(':')[0]!]!;
      return call.action === 'eks:DescribeCluster' ? jsonReply({ cluster }) : meter.answer(call);
    });

    if (!auditLog) return;
    // The pods that started before the benchmark did.
    const earlier = Array.from({ length: fleet.names.length * PODS_PER_NODE }, (_, index): Observation[] => {
      const { namespace, name, node } = fleet.pod(index);
      const [pod, atMs] = [`${namespace}/${name}`, this.nowMs - 300_000 - Math.floor(Math.random() * 600_000)];
      const after = (ms: number) => atMs + Math.floor(ms * (1 + Math.random()));
      return [
        { kind: 'pod-created', atMs, pod, graceMs: 30_000 },
        { kind: 'pod-bound', atMs: after(20), pod, node },
        { kind: 'pod-reported', atMs: after(100), pod, node, first: true },
        { kind: 'pod-reported', atMs: after(2000), pod, node, phase: 'Running', ready: true, containersReady: true },
      ];
    });
    const busName = this.resources.ofType('Events::EventBus')[0]!.Ref;
    await new Bus(new EventBridgeClient(gateway.config), busName).publishObservations('bench', earlier.flat());
    while (meter.queues.evaluate.length > 0) await this.poll('evaluate');
  }
}
