import type { FleetView, Freeze, QuietNode, SignedNode } from '../../model/rule.js';
import { compareText } from '../../model/text.js';
import type { FeedState } from '../feed.js';
import type { EngineState } from '../state.js';

/** The fleet as one rule reads it. What costs something is worked out on use. */
export class CountedFleet implements FleetView {
  readonly size: number;
  readonly signs: readonly SignedNode[];
  readonly reportPeriodMs: number | undefined;
  readonly freeze: Freeze | undefined;
  readonly sizeOf: FleetView['sizeOf'];
  readonly nodes: FleetView['nodes'];
  readonly #state: EngineState;

  constructor(state: EngineState, feed: FeedState, rule: string, freeze: Freeze | undefined) {
    const { counts, records } = state;
    const signs = counts.signs.get(rule);
    this.#state = state;
    this.size = counts.size;
    this.signs = signs?.size ? [...signs.values()].sort((a, b) => a.atMs - b.atMs || compareText(a.name, b.name)) : [];
    this.reportPeriodMs = state.fleetReportPeriodMs;
    this.freeze = freeze;
    this.sizeOf = (kind, value) => counts.sizes.of(kind, value);
    this.nodes = () =>
      [...records.nodes.values()].filter(({ groups }) => groups).map((entry) => state.viewOf(entry, feed));
  }

  get quiet(): readonly QuietNode[] {
    return [...this.#state.counts.quiet.values()];
  }
}
