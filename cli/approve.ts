import { Command } from 'commander';
import { InputError } from '../shared/model/errors.js';
import { REPLACEMENT_RULE } from '../shared/model/replacement.js';
import type { Status } from '../shared/model/status.js';
import { printable } from '../shared/model/text.js';
import { example } from './setup/options.js';
import { type TargetOptions, targetsOf, withTargetOptions } from './target/find.js';
import { giveOrder, type PlannedOrder } from './target/give-order.js';
import { requireLeader } from './target/target.js';
import { unknownName } from './terminal/unknown-name.js';

export function command(): Command {
  return withTargetOptions(new Command('approve'))
    .description("agree to a node's replacement, and let its pool go on if replacement has stopped there")
    .argument('<node>')
    .addHelpText('after', example('approve ip-10-0-1-23.ec2.internal'))
    .action(approve);
}

async function approve(node: string, options: TargetOptions): Promise<void> {
  const found = [];
  const waiting: string[] = [];
  const statuses: Status[] = [];
  for (const target of await targetsOf(options)) {
    const status = await target.status();
    statuses.push(status);
    const { incidents } = status;
    waiting.push(...incidents.flatMap((each) => (each.rule === REPLACEMENT_RULE && each.node) || []));
    const open = incidents.find((each) => each.node === node && each.rule === REPLACEMENT_RULE);
    if (open) found.push({ target, incident: open.incident });
  }
  const [first, second] = found;
  const name = printable(node);
  if (!first) {
    statuses.forEach(requireLeader);
    throw unknownName('node', node, 'the list of replacements', waiting);
  }
  if (second) throw new InputError(`several clusters would replace a node named ${name}. Give --cluster`);
  const { target, incident } = first;
  const order = (atMs: number, by: string): PlannedOrder => ({
    observations: [{ kind: 'approval', atMs, node, by, incident }],
    isCarriedOut: ({ approvals = [], incidents }) =>
      approvals.some((each) => each.incident === incident && Date.parse(each.at) >= atMs) ||
      !incidents.some((each) => each.incident === incident),
  });
  await giveOrder([target], order, options);
}
