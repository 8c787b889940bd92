import { expect } from 'vitest';
import { timeOf } from '../cluster/audit-log.js';
import type { RealNode } from '../cluster/guest/real-node.js';
import { conditionOf, isReady, taintsOf } from '../cluster/scenario.js';
import { throughout } from '../cluster/wait.js';
import { withContainer } from '../cluster/workloads.js';
import { probesOn } from '../live/traces.js';
import { QUARANTINE } from './cannot-start.js';
import {
  listEvents,
  placeReplicas,
  type Stage,
  secondsSince,
  untilEvent,
  untilTainted,
  untilUnmarked,
  waitFor,
} from './stage.js';

export const TAINT_WITHIN_SECONDS = 300;
export const WORKLOADS = ['web', 'queue', 'mail'];
/** Pods are not held against a node in its first minutes. */
const SETTLED_SECONDS = 180;
/** A failed step is tried again meanwhile, and its container is Ready while it tries. */
const STAYS_MS = 45_000;

export interface SmokeFault {
  readonly name: string;
  /** A step of the smoke test that it fails. */
  readonly step: string;
  set(node: RealNode, isBroken: boolean): Promise<void>;
}

export const SMOKE_FAULTS: SmokeFault[] = [
  { name: 'unreachable pods', step: 'probe', set: (node, on) => node.setPodsUnreachable(on) },
  { name: 'failing mounts', step: 'mount', set: (node, on) => node.setMountsFailing(on) },
  { name: 'a damaged image layer', step: 'start', set: (node, on) => node.setImageLayerDamaged(on) },
  { name: 'stale Service rules', step: 'service', set: (node, on) => node.setServiceRulesStale(on) },
];

/** The spec of a server that is Ready while this command succeeds. */
export function buildServer(command: string): object {
  const script = `
    trap "exit 0" TERM
    busybox mkdir /www
    busybox httpd -p 8080 -h /www
    while :; do
      if ${command}; then : >/www/ready; else busybox rm -f /www/ready; fi
      sleep 15 & wait $!
    done`;
  const readinessProbe = { httpGet: { path: '/ready', port: 8080 }, timeoutSeconds: 5 };
  return withContainer({ command: ['/bin/sh', '-c', script], readinessProbe }).spec!;
}

export function untilSettled({ scenario, node }: Stage): Promise<unknown> {
  const readySeconds = (now: any) => secondsSince(Date.parse(conditionOf(now, 'Ready').lastTransitionTime));
  return scenario.untilNode(node.name, 'be past its first minutes', (now) => readySeconds(now) > SETTLED_SECONDS);
}

export async function repairSmokeFault(stage: Stage, { set, step }: SmokeFault): Promise<void> {
  const { scenario, node } = stage;
  await untilSettled(stage);
  // The test of a new node would have passed some steps before the fault.
  await waitFor(stage, 'its test pods to go', async () => (await probesOn(scenario.plane, node.name)).length === 0);
  await set(node, true);
  const brokenAtMs = Date.now();
  // Each mounts a token, starts from the image, is probed, and calls a Service.
  const server = buildServer('busybox nc -w 5 $KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT </dev/null');
  for (const name of WORKLOADS) await placeReplicas(stage, name, server);

  const seconds = secondsSince(brokenAtMs, timeOf(await untilTainted(stage, QUARANTINE)));
  const finding = await untilEvent(stage, { rule: 'smoke-test-failed', state: 'firing', severity: 'critical' });
  await stage.note(`tainted ${seconds} s after the fault: ${finding.summary}`);
  stage.expectWithin('the taint', seconds, TAINT_WITHIN_SECONDS);
  expect(finding.evidence.steps).toContain(step);
  expect(finding.evidence.steps).not.toContain('pull');
  expect(isReady(await scenario.node(node.name))).toBe(true);
  await throughout('the taint stays', STAYS_MS, async () =>
    taintsOf(await scenario.node(node.name)).includes(QUARANTINE),
  );

  await set(node, false);
  const mendedAtMs = Date.now();
  await untilUnmarked(stage);
  await stage.note(`released ${secondsSince(mendedAtMs)} s after it was mended`);
  await untilEvent(stage, { rule: 'smoke-test-failed', state: 'resolved', ending: 'recovered' });
  const pages = listEvents(stage, { state: 'firing', severity: 'critical' });
  await stage.note(`its critical findings: ${pages.map(({ rule }) => rule).join(', ')}`);
}
