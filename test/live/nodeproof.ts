import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { SettingsInput } from '../../shared/config/settings.js';
import { READER_GROUP, WRITER_GROUP } from '../../shared/model/permission.js';
import type { Status } from '../../shared/model/status.js';
import { type Child, startChild } from '../cluster/child.js';
import type { ControlPlane } from '../cluster/control-plane.js';
import { until } from '../cluster/wait.js';

/** As test/build.ts has just built it. Through a TypeScript loader, each start would take four times as long. */
export const CLI = [fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))];
const CLUSTER = 'live';

export const USER = 'nodeproof';
export const GROUPS = [READER_GROUP, WRITER_GROUP];

export function parseLines(text: string): any[] {
  return text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

function having(fields: Record<string, unknown>): (event: any) => boolean {
  return (event) => Object.entries(fields).every(([name, value]) => event[name] === value);
}

export interface Outcome {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** The command line, used as a person would use it, under the roles that it asks for and no others. */
export class Nodeproof {
  stateDir: string;
  /** How far ahead of the API server its machine's clock is. */
  clockAheadMs = 0;
  readonly config: string;
  readonly #stdout: string;
  readonly #stderr: string;
  #earlier: any[] = [];
  #watch: Child | undefined;

  /** Installs no roles. */
  constructor(
    private readonly plane: ControlPlane,
    readonly settings: SettingsInput,
  ) {
    const dir = mkdtempSync(join(plane.dir, 'nodeproof-'));
    this.stateDir = join(dir, 'state');
    this.config = join(dir, 'settings.json');
    this.#stdout = join(dir, 'stdout');
    this.#stderr = join(dir, 'stderr');
    writeFileSync(this.config, JSON.stringify(settings));
    for (const file of [this.#stdout, this.#stderr]) writeFileSync(file, '');
    plane.onStop(() => this.stop('SIGKILL'));
  }

  static async install(plane: ControlPlane, settings: SettingsInput): Promise<Nodeproof> {
    const nodeproof = new Nodeproof(plane, settings);
    await plane.apply((await nodeproof.run('rbac', '--config', nodeproof.config, '--cluster', CLUSTER)).stdout);
    return nodeproof;
  }

  get clusterDir(): string {
    return join(this.stateDir, CLUSTER);
  }

  /** Starts `watch`, and waits until it is at work or stands by. `stdout` takes its output in place of `events`. */
  async watch(options: { feed?: string[]; kubeconfig?: string; stdout?: string; args?: string[] } = {}): Promise<void> {
    const { feed, kubeconfig, stdout: stdoutFile = this.#stdout } = options;
    const args = [
      ...['watch', '--json', '--config', this.config, '--cluster', CLUSTER, '--state-dir', this.stateDir],
      ...['--kubeconfig', kubeconfig ?? (await this.plane.kubeconfig(USER, GROUPS))],
      ...(feed ?? ['--audit-log', this.plane.auditLog]),
      ...(options.args ?? []),
    ];
    this.#earlier = this.history();
    for (const file of [this.#stdout, this.#stderr]) writeFileSync(file, '');
    this.#watch = startChild(process.execPath, [...this.#cli(), ...args], { logFile: this.#stderr, stdoutFile });
    await this.untilLogged(/"watching"|"standing by"/);
  }

  /** The lines of this run's log. */
  log(): any[] {
    return parseLines(readFileSync(this.#stderr, 'utf8'));
  }

  untilLogged(pattern: RegExp): Promise<unknown> {
    return this.#until(`watch to log ${pattern}`, () => pattern.test(readFileSync(this.#stderr, 'utf8')));
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null | undefined> {
    return this.#watch?.stop(signal);
  }

  /** Runs `status`, `pause`, `resume` or `release` against the watch. */
  async command(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.run(...args, '--state-dir', this.stateDir);
    if (code !== 0) throw new Error(`${args[0]} exited with ${code}:\n${stdout}${stderr}`);
    return stdout;
  }

  async status(): Promise<Status> {
    return JSON.parse((await this.run('status', '--json', '--state-dir', this.stateDir)).stdout);
  }

  /** The lines that this run of `watch` has printed and that have these fields. */
  events(fields: Record<string, unknown> = {}): any[] {
    return parseLines(readFileSync(this.#stdout, 'utf8')).filter(having(fields));
  }

  /** The same, over all of its runs. */
  history(fields: Record<string, unknown> = {}): any[] {
    return [...this.#earlier.filter(having(fields)), ...this.events(fields)];
  }

  untilEvent(fields: Record<string, unknown>, timeoutMs?: number): Promise<any> {
    return this.#until(`watch to print ${JSON.stringify(fields)}`, () => this.events(fields)[0], timeoutMs);
  }

  /** What it has said, for the report of a test that failed. */
  transcript(about = ''): string {
    const lines = this.history()
      .filter(({ node }) => !node || node.startsWith(about))
      .map((e) => `${e.at} ${e.node} ${e.rule} ${e.action ?? ''} ${e.state ?? e.outcome}: ${e.reason ?? e.summary}`);
    return `${lines.join('\n')}\n${this.#watch?.logTail()}`;
  }

  #until(what: string, check: () => unknown, timeoutMs?: number): Promise<any> {
    const whileItRuns = () => {
      if (!this.#watch?.running()) throw new Error(`watch has exited:\n${this.#watch?.logTail()}`);
      return check();
    };
    return until(what, whileItRuns, { timeoutMs });
  }

  #cli(): string[] {
    const skew = `const { now } = Date; Date.now = () => now() + ${this.clockAheadMs}`;
    return this.clockAheadMs === 0 ? CLI : ['--import', `data:text/javascript,${skew}`, ...CLI];
  }

  run(...args: string[]): Promise<Outcome> {
    return new Promise((resolve) => {
      execFile(process.execPath, [...this.#cli(), ...args], (error, stdout, stderr) =>
        resolve({ code: error ? Number(error.code) : 0, stdout, stderr }),
      );
    });
  }
}
