import type { RealNode, RealNodeOptions } from '../cluster/guest/real-node.js';
import type { Scenario } from '../cluster/scenario.js';
import { KUBELET_CONFIG } from './settings.js';

type Kind = Pick<RealNodeOptions, 'version' | 'verbosity'>;

export interface Needs extends Kind {
  /** It runs replicas on the peer, or its time limit counts on a quick answer from there. */
  readonly peer?: boolean;
}

/** With more, the peer's own containers time out as they start, and then no node can be blamed. */
const MOST_ON_PEER = 2;

interface Lane {
  readonly kind: Required<Kind>;
  /** Those of the scenario that has it. */
  needs?: Needs;
  node?: RealNode;
}

/** A boot costs more than most scenarios, so they take turns on five guests. Each boots when it is first needed. */
export class Lanes {
  readonly #lanes: Lane[] = [
    { kind: { version: 'v1.34.3', verbosity: 2 } },
    { kind: { version: 'v1.34.3', verbosity: 0 } },
    { kind: { version: 'v1.32.2', verbosity: 2 } },
    { kind: { version: 'v1.34.3', verbosity: 2 } },
    { kind: { version: 'v1.34.3', verbosity: 2 } },
  ];
  #waiting: { needs: Needs; resolve(lane: Lane): void }[] = [];
  #peer: Promise<RealNode> | undefined;

  constructor(private readonly pool: Scenario) {}

  /** A sixth node, which nothing breaks. It is the first by name, so nodeproof takes it as the peer of the others. */
  peer(): Promise<RealNode> {
    this.#peer ??= this.pool.addRealNode({ config: KUBELET_CONFIG });
    return this.#peer;
  }

  /** `play` must leave the node healthy. If it throws, the next scenario gets a new machine. */
  async use<T>(needs: Needs, play: (node: RealNode) => Promise<T>): Promise<T> {
    const lane = await new Promise<Lane>((resolve) => {
      this.#waiting.push({ needs, resolve });
      this.#giveOut();
    });
    try {
      lane.node ??= await this.pool.addRealNode({ ...lane.kind, config: KUBELET_CONFIG });
      return await play(lane.node);
    } catch (error) {
      if (lane.node) await this.pool.removeNode(lane.node);
      lane.node = undefined;
      throw error;
    } finally {
      lane.needs = undefined;
      this.#giveOut();
    }
  }

  #giveOut(): void {
    this.#waiting = this.#waiting.filter(({ needs, resolve }) => {
      const lane = this.#claim(needs);
      if (lane) resolve(lane);
      return !lane;
    });
  }

  #claim(needs: Needs): Lane | undefined {
    if (needs.peer && this.#lanes.filter((lane) => lane.needs?.peer).length >= MOST_ON_PEER) return undefined;
    const suits = ({ version, verbosity }: Kind) =>
      version === (needs.version ?? version) && verbosity === (needs.verbosity ?? verbosity);
    const lane = this.#lanes.find((each) => !each.needs && suits(each.kind));
    if (lane) lane.needs = needs;
    return lane;
  }
}
