import { userInfo } from 'node:os';
import type { Engine } from '../../shared/engine/engine.js';
import { InputError } from '../../shared/model/errors.js';
import type { Order } from '../../shared/model/order.js';
import type { Status } from '../../shared/model/status.js';

/** One cluster of a running nodeproof, be that a `watch` or a deployed stack. */
export interface Target {
  readonly cluster: string;
  /** The time to put on an order, so that it overrules those before it. */
  orderTimeMs(): Promise<number>;
  status(): Promise<Status>;
  /** Its stored state, where its settings are known too. Those of a watch are not. */
  engine?(): Promise<Engine>;
  /** Who the API server takes the caller for, where orders go through one. */
  readUser?(): Promise<string | undefined>;
  order(order: Order): Promise<void>;
}

/** Who gives an order, for the status and the alerts. */
export async function findOperator(target: Target | undefined): Promise<string> {
  return (await target?.readUser?.()) ?? findLocalUser();
}

export function findLocalUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no entry in /etc/passwd.
    return 'an operator';
  }
}

/** A watch that stands by takes no orders, and its status lacks all that the leader knows. */
export function requireLeader({ cluster, watch }: Status): void {
  if (watch?.state === 'standby')
    throw new InputError(`the watch of ${cluster} in this folder stands by. Give --context to reach ${watch.leader}`);
}
