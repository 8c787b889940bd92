import { getAction, markPlacedBy } from '../../actions/index.js';
import { type Action, isReported, REQUEST_LIFETIME_MS } from '../../model/action.js';
import type { ActionEvent } from '../../model/event.js';
import { stableId } from '../../model/ids.js';
import type { Attempt, Incident, NodeLedger } from '../../model/ledger.js';
import { peerOf, type Task, taskSchema } from '../../model/task.js';
import { formatTime, MINUTE_MS, NEVER, SECOND_MS } from '../../model/time.js';
import type { Refusal } from '../../policy/gates.js';
import { recordRequest } from '../../remediation/index.js';
import { attemptKey } from '../context.js';
import { describeNode } from '../incidents.js';
import type { NodeEntry } from '../node-entry.js';
import { RESULT_WAIT_MS } from '../periods.js';
import type { EngineState, Pass } from '../state.js';

const FIRST_RETRY_MS = 10 * SECOND_MS;
/** A read changes nothing, so a first one that is this late is sent again without waiting to be sure that it is lost. */
const READ_WAIT_MS = 10 * SECOND_MS;
const LONGEST_RETRY_MS = 10 * MINUTE_MS;
const LONGEST_TRANSIENT_RETRY_MS = 40 * SECOND_MS;

/** Something that a rule or the engine wants done to a node, once for each key. */
export interface Ask {
  readonly rule: string;
  readonly task: Task;
  readonly key: string | number;
  readonly why: string;
  readonly sinceMs: number;
  readonly incident?: Pick<Incident, 'id' | 'severity' | 'summary'> | undefined;
  readonly retryMs?: number | undefined;
}

export function keyOf({ rule, task }: Pick<Ask, 'rule' | 'task'>): string {
  return attemptKey(rule, task.action, 'mark' in task ? task.mark : peerOf(task) && 'peer');
}

/** One node's attempts and holds during one pass: what is due, what was sent, and how it ended. */
export class Attempts {
  /** When the wall clock next matters to this node. */
  wakeMs = Number.POSITIVE_INFINITY;
  readonly state: EngineState;
  readonly pass: Pass;
  readonly entry: NodeEntry;
  /** The keys of what is still wanted, and of what is still held. */
  readonly asked = new Set<string>();
  readonly held = new Set<string>();

  constructor(state: EngineState, pass: Pass, entry: NodeEntry) {
    this.state = state;
    this.pass = pass;
    this.entry = entry;
  }

  edit(): NodeLedger {
    return this.state.ledgers.edit(this.entry, this.pass.feed.nowMs);
  }

  hasCome(atMs: number): boolean {
    if (atMs > this.pass.wallMs) this.wakeMs = Math.min(this.wakeMs, atMs);
    return atMs <= this.pass.wallMs;
  }

  last(ask: Pick<Ask, 'rule' | 'task'>): Attempt | undefined {
    return this.entry.ledger?.attempts[keyOf(ask)];
  }

  /** Ends each attempt whose result has come, or never will. */
  collectResults(): void {
    for (const attempt of Object.values(this.entry.ledger?.attempts ?? {})) {
      if (attempt.state !== 'sent') continue;
      const results = this.entry.record.results.filter(({ id }) => id === attempt.id);
      // A request that is delivered twice finds its work done the second time.
      const result = results.find(({ outcome }) => outcome === 'done') ?? results[0];
      if (result) this.#end(attempt, result.outcome, result.detail, result.atMs);
      else if (this.hasCome(attempt.sentAtMs + RESULT_WAIT_MS)) {
        this.#end(attempt, 'failed', 'no result came back', this.pass.wallMs);
      }
    }
  }

  #end(attempt: Attempt, outcome: 'done' | 'refused' | 'failed', detail: string, atMs: number): void {
    const { task, rule } = attempt;
    const isNews = attempt.detail !== detail;
    const ledger = this.edit();
    Object.assign(attempt, { state: outcome, detail, endedAtMs: atMs });
    if (!isReported(task.action)) return;
    if (outcome === 'done' && getAction(task.action).coolsDown && !markPlacedBy(task.action))
      ledger.cooledFromMs[task.action] = atMs;
    // Upkeep that finds nothing to do is no news.
    if (isNews && !(outcome === 'refused' && getAction(task.action).upkeep))
      this.#report(task.action, rule, attempt.incident, outcome, detail, atMs);
  }

  isDue(ask: Ask): boolean {
    this.asked.add(keyOf(ask));
    const last = this.last(ask);
    if (last?.state === 'sent')
      return (
        getAction(ask.task.action).kind === 'read' && last.tries === 1 && this.hasCome(last.sentAtMs + READ_WAIT_MS)
      );
    if (last?.key !== ask.key) return true;
    // An undo that is still wanted has not worked, whatever its result said.
    const isUndo = getAction(ask.task.action).kind === 'undo';
    if (last.state === 'assumed' || (last.state === 'done' && !isUndo)) return false;
    // What failed while snapshots did too may work as soon as they do.
    const { failures, retries = [] } = this.state.records.cluster;
    const troubleAtMs = Math.max(failures.at(-1)?.atMs ?? NEVER, retries.at(-1)?.atMs ?? NEVER);
    const isTransient = last.state === 'failed' && troubleAtMs > last.sentAtMs - LONGEST_RETRY_MS;
    const longestMs = isTransient ? LONGEST_TRANSIENT_RETRY_MS : LONGEST_RETRY_MS;
    const waitMs = ask.retryMs ?? Math.min(longestMs, FIRST_RETRY_MS * 2 ** (last.tries - 1));
    return this.hasCome((last.endedAtMs ?? last.sentAtMs) + waitMs);
  }

  /** Writes an attempt down without sending it. */
  note(ask: Ask, outcome: Attempt['state']): Attempt {
    const { rule, key, incident } = ask;
    // A want is a task with more fields, which this leaves out.
    const task = taskSchema.parse(ask.task);
    const sentAtMs = this.pass.wallMs;
    const last = this.last(ask);
    const [tries, detail] = last?.key === key ? [last.tries + 1, last.detail] : [1, undefined];
    const id = stableId(this.state.cluster, this.entry.record.name, keyOf(ask), key, sentAtMs, tries);
    const attempt = { id, rule, incident, task, key, state: outcome, sentAtMs, tries, detail };
    this.edit().attempts[keyOf(ask)] = attempt;
    return attempt;
  }

  send(ask: Ask): void {
    const { rule, why, sinceMs, incident } = ask;
    const { state, pass, entry } = this;
    const { id, task, tries } = this.note(ask, state.isLive ? 'sent' : 'assumed');
    // An event makes a watch hand its state over first, so each request that is newly counted has one.
    const isCounted = recordRequest(state, entry.record.name, task, { sinceMs, atMs: pass.wallMs });
    if ((tries === 1 || isCounted) && isReported(task.action) && !getAction(task.action).upkeep)
      this.#report(task.action, rule, incident, 'planned', why, pass.wallMs);
    if (!state.isLive) return;
    const target = {
      cluster: state.cluster,
      node: entry.record.name,
      nodeUid: entry.record.object?.facts.uid,
      pool: entry.groups?.pool,
    };
    const cause = { rule, incident: incident?.id, why, sinceMs };
    const expiresAtMs = pass.wallMs + REQUEST_LIFETIME_MS;
    pass.outputs.push({
      version: 1,
      type: 'request',
      id,
      ...target,
      ...cause,
      expiresAtMs,
      task,
    });
  }

  /** Said once for each gate that holds it. */
  hold(ask: Ask, action: Action, { gate, reason }: Refusal): void {
    const { rule, incident } = ask;
    const key = keyOf(ask);
    this.held.add(key);
    const before = this.entry.ledger?.holds[key];
    if (before?.gate === gate && before.incident === incident?.id) return;
    const atMs = this.pass.wallMs;
    this.edit().holds[key] = { rule, action, gate, reason, atMs, incident: incident?.id };
    this.#report(action, rule, incident, 'held', reason, atMs, gate);
  }

  #report(
    action: Action,
    rule: string,
    incident: Ask['incident'],
    outcome: ActionEvent['outcome'],
    reason: string,
    atMs: number,
    gate?: ActionEvent['gate'],
  ): void {
    this.pass.outputs.push({
      type: 'action',
      action,
      rule,
      cluster: this.state.cluster,
      node: this.entry.record.name,
      at: formatTime(atMs),
      outcome,
      reason,
      ...(gate && { gate }),
      ...describeNode(this.state, this.entry, rule),
      ...(incident && { incident: incident.id, severity: incident.severity, summary: incident.summary }),
    });
  }
}

/** As much of an incident as an action's alert needs. It outlasts the incident, because an undo comes after it. */
export function causeOf(incident: Incident | undefined): Ask['incident'] {
  return incident && { id: incident.id, severity: incident.severity, summary: incident.summary };
}
