import { Command } from 'commander';
import { InputError } from '../shared/model/errors.js';
import type { Status } from '../shared/model/status.js';
import { example } from './setup/options.js';
import { type TargetOptions, targetsOf, withTargetOptions } from './target/find.js';
import { giveOrder, type PlannedOrder, planReleaseAll } from './target/give-order.js';
import { requireLeader } from './target/target.js';
import { unknownName } from './terminal/unknown-name.js';

export function command(): Command {
  return withTargetOptions(new Command('release'))
    .description('take our marks off a node for the rest of its incident, or pause and take them off every node')
    .argument('[node]')
    .option('--all', 'pause, then remove every mark and probe, as before removing nodeproof')
    .addHelpText('after', example('release ip-10-0-1-23.ec2.internal', 'release --all'))
    .action(release);
}

async function release(node: string | undefined, options: TargetOptions & { readonly all?: boolean }): Promise<void> {
  if ((node === undefined) === !options.all) throw new InputError('give either the name of a node or --all');
  const targets = await targetsOf(options);
  if (node === undefined) return giveOrder(targets, planReleaseAll, options);
  const listTainted = ({ marks }: Status): string[] => marks.flatMap((mark) => (mark.vetoed ? [] : mark.node));
  const statuses = await Promise.all(targets.map((target) => target.status()));
  const tainted = statuses.map(listTainted);
  const holders = targets.filter((_, index) => tainted[index]?.includes(node));
  if (holders.length === 0) {
    statuses.forEach(requireLeader);
    throw unknownName('node', node, 'the list of our taints', tainted.flat());
  }
  if (holders.length > 1) throw new InputError(`several clusters have a marked node named ${node}. Give --cluster`);
  const releaseOne = (atMs: number, by: string): PlannedOrder => ({
    observations: [{ kind: 'release', atMs, node, by }],
    isCarriedOut: (status) => !listTainted(status).includes(node),
  });
  await giveOrder(holders, releaseOne, options);
}
