import { sum } from "../core/arrays.js";
import type { TypedArray } from "../core/dtype.js";
import { profileClock } from "../core/profile.js";
import { KernelGraph } from "../cpu/graph.js";
import { elementsOf } from "../cpu/storage.js";
import { tensor } from "./create.js";
import { keep, scope } from "./scope.js";
import type { Tensor } from "./tensor.js";

/** Past this, all graphs are dropped before another is captured. */
const MAX_HELD_BYTES = 2 ** 26;

interface Captured {
  readonly graph: KernelGraph;
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
}

/** A function of flat tensors on the CPU, which is captured as a graph for each size of its inputs and then replayed. */
export class GraphedFunction implements Disposable {
  private readonly bySizes = new Map<string, Captured>();

  /** What `compute` launches may depend only on the sizes of its inputs. */
  constructor(private readonly compute: (...inputs: Tensor[]) => Tensor[]) {}

  call(...arrays: TypedArray[]): TypedArray[] {
    // A profile times each operation, so it needs them dispatched.
    if (profileClock() !== undefined)
      return scope(() => this.compute(...arrays.map((values) => tensor(values))).map((output) => output.data()));
    const key = arrays.map(({ length }) => length).join();
    const known = this.bySizes.get(key);
    if (known) {
      for (const [index, input] of known.inputs.entries()) elementsOf(input).set(arrays[index]);
      known.graph.replay();
    }
    return (known ?? this.capture(key, arrays)).outputs.map((output) => output.data());
  }

  [Symbol.dispose](): void {
    for (const { graph, inputs, outputs } of this.bySizes.values())
      for (const held of [graph, ...inputs, ...outputs]) held[Symbol.dispose]();
    this.bySizes.clear();
  }

  private capture(key: string, arrays: readonly TypedArray[]): Captured {
    if (sum([...this.bySizes.values()].map(({ graph }) => graph.heldBytes)) > MAX_HELD_BYTES) this[Symbol.dispose]();
    const graph = new KernelGraph();
    try {
      const tensors = scope(() => {
        const inputs = arrays.map((values) => tensor(values));
        const outputs = graph.capture(() => this.compute(...inputs).map((output) => output.contiguous()));
        return keep({ inputs, outputs });
      });
      this.bySizes.set(key, { graph, ...tensors });
      return { graph, ...tensors };
    } catch (error) {
      graph[Symbol.dispose]();
      throw error;
    }
  }
}
