import { randomUUID } from 'node:crypto';
import { Command, Option } from 'commander';
import { settingsSchema } from '../shared/config/settings.js';
import { InputError } from '../shared/model/errors.js';
import { stableId } from '../shared/model/ids.js';
import type { Status } from '../shared/model/status.js';
import { clip, listSome, MAX_DETAIL_LENGTH } from '../shared/model/text.js';
import { DAY_MS, formatTime, parseTime } from '../shared/model/time.js';
import { HEALTH_CHECKS } from '../shared/rules/health.js';
import { MAX_SILENCES } from '../shared/runtime/alerts/alerting.js';
import { FAILING_RULE } from '../shared/runtime/alerts/own-findings.js';
import { example } from './setup/options.js';
import { type TargetOptions, targetsOf, withTargetOptions } from './target/find.js';
import { giveOrder, type PlannedOrder } from './target/give-order.js';
import { requireLeader } from './target/target.js';
import { unknownName } from './terminal/unknown-name.js';
import { parseDuration } from './window/options.js';

const MAX_DAYS = 366;

interface Options extends TargetOptions {
  readonly node?: string;
  readonly pool?: string;
  readonly rule?: string;
  readonly for?: number;
  readonly until?: string;
  readonly reason?: string;
  readonly lift?: string;
}

export function command(): Command {
  return withTargetOptions(new Command('silence'))
    .description('keep alerts back for a time; repairs go on, and what is still open at its end is told then')
    .option('--node <name>', 'only this node')
    .option('--pool <name>', 'only the nodes of this pool')
    .option('--rule <id>', 'only this rule')
    .addOption(new Option('--for <length>', 'how long, such as 90m or 2d').argParser(parseDuration).conflicts('until'))
    .option('--until <time>', 'when it ends, with a zone: 2027-01-31T22:00:00Z')
    .option('--reason <text>', 'why, for whoever reads the status')
    .addOption(new Option('--lift <id>', 'end this silence now').conflicts(['node', 'pool', 'rule', 'for', 'until']))
    .addHelpText(
      'after',
      example('silence --cluster prod --pool gpu --for 2h --reason "new drivers"', 'silence --lift 3f9a1c2e'),
    )
    .action(silence);
}

async function silence(options: Options): Promise<void> {
  const { lift, cluster, node, pool, rule } = options;
  if (lift === undefined && (!options.reason?.trim() || (options.for ?? options.until) === undefined)) {
    throw new InputError('a silence needs an end and a reason: give --for or --until, and --reason');
  }
  // An unset shell variable must not widen a silence to the whole cluster.
  if ([node, pool, rule].includes('')) throw new InputError('--node, --pool and --rule cannot be empty');
  const targets = await targetsOf(options);
  if (lift === undefined && targets.length > 1 && (cluster ?? node ?? pool ?? rule) === undefined) {
    throw new InputError('that would silence every cluster. Give --cluster, --pool, --node or --rule');
  }
  const statuses = await Promise.all(targets.map((target) => target.status()));
  statuses.forEach(requireLeader);
  await giveOrder(
    targets,
    (atMs, by) => (lift ? planLift(lift, statuses) : planSilence(options, statuses, atMs, by)),
    options,
  );
}

const has = ({ silences = [] }: Status, id: string): boolean => silences.some((each) => each.id === id);

function planLift(id: string, statuses: readonly Status[]): PlannedOrder {
  if (!statuses.some((status) => has(status, id))) {
    const known = [...new Set(statuses.flatMap(({ silences = [] }) => silences.map((each) => each.id)))];
    throw new InputError(`there is no silence ${id}. There is: ${listSome(known, 20) || 'none'}`);
  }
  return { order: { order: 'lift', id }, isCarriedOut: (status) => !has(status, id) };
}

/** A silence with a typo would keep nothing back, and say so only by the page that it lets through. */
function requireMatch(options: Options, statuses: readonly Status[]): void {
  const incidents = statuses.flatMap((status) => status.incidents);
  const known = {
    node: [...statuses.flatMap(({ names }) => names?.nodes ?? []), ...incidents.flatMap(({ node }) => node ?? [])],
    pool: statuses.flatMap(({ names }) => names?.pools ?? []),
    rule: [
      ...statuses.flatMap(({ modes }) => Object.keys(modes)),
      ...incidents.map(({ rule }) => rule),
      ...Object.keys(settingsSchema.parse({}).rules),
      ...HEALTH_CHECKS.map(({ id }) => id),
      FAILING_RULE,
    ],
  };
  const place = `cluster ${listSome(statuses.map(({ cluster }) => cluster))}`;
  for (const kind of ['node', 'pool', 'rule'] as const) {
    const asked = options[kind];
    if (asked !== undefined && !known[kind].includes(asked)) throw unknownName(kind, asked, place, known[kind]);
  }
}

function planSilence(options: Options, statuses: readonly Status[], nowMs: number, by: string): PlannedOrder {
  const { node = null, pool = null, rule = null, reason = '' } = options;
  const untilMs = options.for === undefined ? parseTime(options.until) : nowMs + options.for;
  if (untilMs === undefined)
    throw new InputError('--until: expected a time with its zone, such as 2027-01-31T22:00:00Z');
  if (untilMs <= nowMs || untilMs > nowMs + MAX_DAYS * DAY_MS) {
    throw new InputError(`a silence must end in the future, and within ${MAX_DAYS} days`);
  }
  if (statuses.some(({ silences = [] }) => silences.length >= MAX_SILENCES)) {
    throw new InputError(`a cluster can have ${MAX_SILENCES} silences. Lift some, or silence a pool`);
  }
  requireMatch(options, statuses);
  const id = stableId(randomUUID()).slice(0, 8);
  const facts = { until: formatTime(untilMs), reason: clip(reason, MAX_DETAIL_LENGTH), by };
  return {
    order: { order: 'silence', silence: { id, node, pool, rule, ...facts } },
    isCarriedOut: (status) => has(status, id) || Date.parse(status.at) >= untilMs,
  };
}
