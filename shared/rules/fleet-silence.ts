import type { Ending } from '../model/event.js';
import type { BuiltIn } from '../model/rule.js';
import {
  type FleetContext,
  type FleetRule,
  type FleetVerdict,
  type FleetView,
  GROUP_KINDS,
  type GroupKind,
  type QuietNode,
} from '../model/rule.js';
import { atLeastOne, percent, seconds } from '../model/settings/fields.js';
import type { OptionsOf } from '../model/settings/settings.js';
import { compareText, count, listSome } from '../model/text.js';
import { formatTime, secondsToMs } from '../model/time.js';

const ID = 'fleet-silence';
const SETTINGS = {
  minNodes: atLeastOne(3).describe('The fewest quiet nodes of a group'),
  percent: percent(50).describe('The share of the group that they must exceed'),
  stormNodes: atLeastOne(50).describe('For the whole cluster, this many are enough'),
  stormPercent: percent(10).describe('If they exceed this share'),
  togetherSeconds: seconds(300).describe('How close together they go quiet'),
  alertSeconds: seconds(90).describe('The wait before the finding, and for the last nodes after it'),
};
type Options = OptionsOf<typeof SETTINGS>;
const MOST_NODES_SHOWN = 50;

interface SilentGroup {
  readonly kind: GroupKind;
  readonly value: string;
  readonly size: number;
  /** Oldest silence first. */
  readonly members: readonly QuietNode[];
  readonly sinceMs: number;
  /** When enough of them had gone quiet. */
  readonly reachedAtMs: number;
}

function bySilence(a: QuietNode, b: QuietNode): number {
  return a.sinceMs - b.sinceMs || compareText(a.name, b.name);
}

function byKindAndSilence(a: SilentGroup, b: SilentGroup): number {
  const byKind = GROUP_KINDS.indexOf(a.kind) - GROUP_KINDS.indexOf(b.kind);
  return byKind || bySilence(a.members[0] as QuietNode, b.members[0] as QuietNode);
}

function silentGroupsOf(fleet: FleetView, settings: Options): SilentGroup[] {
  const found: SilentGroup[] = [];
  for (const kind of GROUP_KINDS) {
    const byValue = new Map<string, QuietNode[]>();
    for (const node of fleet.quiet) {
      const value = node.groups[kind];
      if (value !== undefined && !byValue.get(value)?.push(node)) byValue.set(value, [node]);
    }
    for (const [value, members] of byValue) {
      const size = fleet.sizeOf(kind, value);
      const over = (nodes: number, share: number): number => Math.max(nodes, Math.floor((size * share) / 100) + 1);
      const storm = kind === 'cluster' ? over(settings.stormNodes, settings.stormPercent) : Infinity;
      const needed = Math.min(over(settings.minNodes, settings.percent), storm);
      if (members.length < needed) continue;
      members.sort(bySilence);
      for (const [index, { sinceMs }] of members.entries()) {
        const reachedAtMs = members[index + needed - 1]?.sinceMs ?? Number.POSITIVE_INFINITY;
        if (reachedAtMs - sinceMs > secondsToMs(settings.togetherSeconds)) continue;
        found.push({ kind, value, size, members, sinceMs, reachedAtMs });
        break;
      }
    }
  }
  // The best explanation covers the most quiet nodes with the fewest others.
  return found.sort((a, b) => b.members.length - a.members.length || a.size - b.size || byKindAndSilence(a, b));
}

/** Nodes whose healthy peers turned out to be as silent, with those peers and the other quiet nodes of their pools. */
function findFailedComparisons({ quiet, size }: FleetView): SilentGroup[] {
  const compared = quiet.filter(({ peers }) => peers).sort(bySilence);
  const [first] = compared;
  if (!first) return [];
  const peers = new Set(compared.flatMap((node) => node.peers ?? []));
  const pools = new Set(compared.map(({ groups }) => groups.pool));
  const members = quiet.filter(({ name, groups }) => peers.has(name) || pools.has(groups.pool)).sort(bySilence);
  return [
    {
      kind: 'cluster',
      value: first.groups.cluster ?? '',
      size,
      members,
      sinceMs: first.sinceMs,
      reachedAtMs: first.sinceMs,
    },
  ];
}

function describe({ kind, value, size, members }: SilentGroup): string {
  return `${members.length} of the ${size} nodes ${kind === 'cluster' ? 'in the cluster' : `of ${kind} ${value}`}`;
}

function describeEnd(fleet: FleetView, named: unknown): { summary: string; ending: Ending } {
  const names = new Set(Array.isArray(named) ? named : []);
  const down = fleet.quiet.filter(({ name }) => names.has(name)).length;
  const gone = names.size - fleet.nodes().filter(({ name }) => names.has(name)).length;
  const back = names.size - down - gone;
  const summary = `Of ${count(names.size, 'node')} named, ${back} came back, ${gone} went and ${down} stayed quiet so far.`;
  return { summary, ending: back > Math.max(down, gone) ? 'recovered' : gone > down ? 'gone' : 'unknown' };
}

/**
 * Nodes do not all come back in the same second, and the last of them are no more to blame than the first. The finding
 * stands for them until they may have their own.
 */
function thaw(fleet: FleetView, context: FleetContext<Options>, waitMs: number): FleetVerdict | undefined {
  const { open, nowMs } = context;
  if (!open) return undefined;
  const { endedAtMs = nowMs } = fleet.freeze ?? {};
  const nodes = fleet.quiet.filter(({ sinceMs }) => sinceMs <= endedAtMs).map(({ name }) => name);
  if (nodes.length === 0 || context.reached(endedAtMs + waitMs))
    return { resolved: { atMs: nowMs, ...describeEnd(fleet, open.evidence.nodes) } };
  const why = 'a shared silence has only just ended, and the node may be on its way back';
  return { finding: open, freeze: { nodes, why, endedAtMs } };
}

export const fleetSilence: FleetRule<Options> & BuiltIn<typeof ID, typeof SETTINGS> = {
  id: ID,
  severity: 'critical',
  why: 'Nodes rarely fail together. The cause is more likely something that they share, or our own view of them, so none of them is repaired.',
  watchesQuiet: true,
  withoutLog: 'nodes',
  fix: [
    {
      command: 'kubectl get nodes -o wide',
      purpose: 'find what the quiet nodes share, such as a network, a certificate or an image, and mend that',
    },
  ],
  settings: SETTINGS,
  actions: () => [],

  explain: (_subject, { minNodes, percent }) =>
    `fires when ${minNodes} nodes, and over ${percent}% of a zone, pool, version or cluster, go quiet together`,

  evaluateFleet(fleet, context) {
    const settings = context.options;
    const failed = findFailedComparisons(fleet);
    const groups = [...(fleet.quiet.length < settings.minNodes ? [] : silentGroupsOf(fleet, settings)), ...failed];
    const [best] = groups;
    if (!best) return thaw(fleet, context, secondsToMs(settings.alertSeconds));

    const nodes = [...new Set(groups.flatMap(({ members }) => members.map(({ name }) => name)))];
    const freeze = { nodes, why: `${describe(best)} went quiet together` };
    const atMs = best.reachedAtMs + secondsToMs(settings.alertSeconds);
    if (!context.open && !context.hasCome(atMs)) return { freeze };
    const finding = {
      sinceMs: best.sinceMs,
      atMs,
      summary: `${describe(best)} went quiet together: ${listSome(nodes)}. ${failed.length > 0 ? 'Peers that looked healthy do not answer a probe either, as when the API server refuses writes of pod status. ' : ''}No action is taken on them.`,
      evidence: {
        shared: best.kind === 'cluster' ? 'everything' : best.kind,
        value: best.value,
        quiet: best.members.length,
        of: best.size,
        ...(failed.length > 0 && { peersSilent: true }),
        firstQuietAt: formatTime(best.sinceMs),
        nodes: nodes.slice(0, MOST_NODES_SHOWN),
      },
    };
    return { freeze, finding };
  },
};
