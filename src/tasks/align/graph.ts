/** A graph of states that take frames, joined through junctions that take none, and the cheapest way through it. */
import { OssicleError } from "../../core/errors.js";

export const JUNCTION = -1;
/** The search notes its choice among them in a byte. */
const MAX_EDGES = 256;

/** Flat arrays for the search. The edges into node `n` lie from `firstEdges[n]` to `firstEdges[n + 1]`. */
interface Packed {
  readonly sounds: Int32Array;
  readonly firstEdges: Int32Array;
  readonly origins: Int32Array;
  readonly tolls: Float32Array;
}

export class Graph {
  /** For each node, its column in a frame's costs, or `JUNCTION`. Node 0 is where paths start. */
  readonly sounds: number[] = [JUNCTION];
  private readonly edges: [origin: number, toll: number][][] = [[]];

  /** A state can last any number of frames. A junction may be reached only from nodes that were added before it. */
  add(sound: number, ...origins: number[]): number {
    const node = this.sounds.push(sound) - 1;
    this.edges.push(sound === JUNCTION ? [] : [[node, 0]]);
    for (const origin of origins) this.connect(origin, node);
    return node;
  }

  connect(origin: number, node: number, toll = 0): void {
    if (this.edges[node].push([origin, toll]) > MAX_EDGES)
      throw new OssicleError("INTERNAL", "A word has too many readings. Please report this as a bug.");
  }

  /** The state of each frame on the cheapest path to `goal`, or to any node if there is none. */
  search(frameCount: number, costsAt: (frame: number) => Float32Array, goal?: number): Int32Array {
    const [packed, size] = [this.packed(), this.sounds.length];
    // Row 0 is before the first frame, when only junctions can be reached.
    const choices = new Uint8Array((frameCount + 1) * size);
    let [before, after] = [new Float64Array(size).fill(Infinity), new Float64Array(size)];
    after[0] = 0;
    for (let row = 0; row <= frameCount; row++) {
      advance(packed, before, after, costsAt(Math.max(row - 1, 0)), choices.subarray(row * size, (row + 1) * size));
      [before, after] = [after, before];
      after[0] = Infinity;
    }

    const states = new Int32Array(frameCount);
    let node = goal ?? before.reduce((best, cost, index) => (cost < before[best] ? index : best), 0);
    for (let row = frameCount; row > 0; ) {
      const origin = packed.origins[packed.firstEdges[node] + choices[row * size + node]];
      if (this.sounds[node] !== JUNCTION) states[--row] = node;
      node = origin;
    }
    return states;
  }

  private packed(): Packed {
    const firstEdges = new Int32Array(this.edges.length + 1);
    for (const [node, { length }] of this.edges.entries()) firstEdges[node + 1] = firstEdges[node] + length;
    const count = firstEdges[this.edges.length];
    const [origins, tolls] = [new Int32Array(count), new Float32Array(count)];
    let edge = 0;
    for (const edges of this.edges) {
      for (const [origin, toll] of edges) [origins[edge], tolls[edge++]] = [origin, toll];
    }
    return { sounds: Int32Array.from(this.sounds), firstEdges, origins, tolls };
  }
}

/** One frame. States come from the frame before, and junctions from this one. */
function advance(
  graph: Packed,
  before: Float64Array,
  after: Float64Array,
  costs: Float32Array,
  choices: Uint8Array,
): void {
  const { sounds, firstEdges, origins, tolls } = graph;
  for (let node = 1; node < sounds.length; node++) {
    const sound = sounds[node];
    const source = sound === JUNCTION ? after : before;
    let cheapest = Infinity;
    for (let edge = firstEdges[node]; edge < firstEdges[node + 1]; edge++) {
      const cost = source[origins[edge]] + tolls[edge];
      if (cost >= cheapest) continue;
      cheapest = cost;
      choices[node] = edge - firstEdges[node];
    }
    after[node] = sound === JUNCTION ? cheapest : cheapest + costs[sound];
  }
}
