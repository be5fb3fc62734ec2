/** An HMM-style graph of emitting states, which consume frames, and non-emitting ones, with its Viterbi search. */
import { OssicleError } from "../../core/errors.js";

export const NON_EMITTING = -1;
/** A backpointer is one byte. */
const MAX_EDGES = 256;

/** The graph in CSR form. The edges into node `n` lie from `firstEdges[n]` to `firstEdges[n + 1]`. */
interface Packed {
  readonly columns: Int32Array;
  readonly firstEdges: Int32Array;
  readonly origins: Int32Array;
  readonly edgeCosts: Float32Array;
}

export class Graph {
  /** For each node, its column in a frame's costs, or `NON_EMITTING`. Node 0 is the start. */
  readonly columns: number[] = [NON_EMITTING];
  private readonly edges: [origin: number, edgeCost: number][][] = [[]];

  /** An emitting state gets a self-loop. A non-emitting one may be entered only from nodes added before it. */
  add(column: number, ...origins: number[]): number {
    const node = this.columns.push(column) - 1;
    this.edges.push(column === NON_EMITTING ? [] : [[node, 0]]);
    for (const origin of origins) this.connect(origin, node);
    return node;
  }

  connect(origin: number, node: number, edgeCost = 0): void {
    if (this.edges[node].push([origin, edgeCost]) > MAX_EDGES)
      throw new OssicleError("INTERNAL", "A word has too many readings. Please report this as a bug.");
  }

  /** The state of each frame on the cheapest path to `goal`, or without one to any node. */
  viterbi(frameCount: number, costsAt: (frame: number) => Float32Array, goal?: number): Int32Array {
    const [packed, size] = [this.packed(), this.columns.length];
    // Row 0 is before the first frame, when only non-emitting states can be reached.
    const backpointers = new Uint8Array((frameCount + 1) * size);
    let [before, after] = [new Float64Array(size).fill(Infinity), new Float64Array(size)];
    after[0] = 0;
    for (let row = 0; row <= frameCount; row++) {
      advance(
        packed,
        before,
        after,
        costsAt(Math.max(row - 1, 0)),
        backpointers.subarray(row * size, (row + 1) * size),
      );
      [before, after] = [after, before];
      after[0] = Infinity;
    }

    const states = new Int32Array(frameCount);
    let node = goal ?? before.reduce((best, cost, index) => (cost < before[best] ? index : best), 0);
    for (let row = frameCount; row > 0; ) {
      const origin = packed.origins[packed.firstEdges[node] + backpointers[row * size + node]];
      if (this.columns[node] !== NON_EMITTING) states[--row] = node;
      node = origin;
    }
    return states;
  }

  private packed(): Packed {
    const firstEdges = new Int32Array(this.edges.length + 1);
    for (const [node, { length }] of this.edges.entries()) firstEdges[node + 1] = firstEdges[node] + length;
    const count = firstEdges[this.edges.length];
    const [origins, edgeCosts] = [new Int32Array(count), new Float32Array(count)];
    let edge = 0;
    for (const edges of this.edges) {
      for (const [origin, edgeCost] of edges) [origins[edge], edgeCosts[edge++]] = [origin, edgeCost];
    }
    return { columns: Int32Array.from(this.columns), firstEdges, origins, edgeCosts };
  }
}

/** One Viterbi step. Emitting states are entered from the frame before, and non-emitting ones from this frame. */
function advance(
  graph: Packed,
  before: Float64Array,
  after: Float64Array,
  costs: Float32Array,
  backpointers: Uint8Array,
): void {
  const { columns, firstEdges, origins, edgeCosts } = graph;
  for (let node = 1; node < columns.length; node++) {
    const column = columns[node];
    const source = column === NON_EMITTING ? after : before;
    let cheapest = Infinity;
    for (let edge = firstEdges[node]; edge < firstEdges[node + 1]; edge++) {
      const cost = source[origins[edge]] + edgeCosts[edge];
      if (cost >= cheapest) continue;
      cheapest = cost;
      backpointers[node] = edge - firstEdges[node];
    }
    after[node] = column === NON_EMITTING ? cheapest : cheapest + costs[column];
  }
}
