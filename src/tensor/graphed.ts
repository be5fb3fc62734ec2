/** Graph capture (`cpu/graph.ts`) for functions of tensors. */
import { sum } from "../core/arrays.js";
import type { TypedArray } from "../core/dtype.js";
import { profileClock } from "../core/profile.js";
import type { Device } from "../core/storage.js";
import { type View, withLayout } from "../core/view.js";
import { isCapturing, KernelGraph, onHost, recordAllocation } from "../cpu/graph.js";
import { allocateOnCpu, elementsOf } from "../cpu/storage.js";
import { threadCount } from "../cpu/thread-count.js";
import { copyInto } from "../ops/map/write.js";
import { tensor } from "./create.js";
import { keep, scope } from "./scope.js";
import { Tensor } from "./tensor.js";

/** Past this, all graphs are dropped before another is captured. */
const MAX_HELD_BYTES = 2 ** 26;

interface Captured {
  readonly graph: KernelGraph;
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
}

/** A function of flat tensors. On the CPU it is captured as a graph for each size of its inputs, and then replayed. */
export class GraphedFunction implements Disposable {
  private readonly bySizes = new Map<string, Captured>();

  /** What `compute` launches may depend only on the sizes of its inputs, except within `eagerly`. */
  constructor(
    private readonly compute: (...inputs: Tensor[]) => Tensor[],
    private readonly device: Device = "cpu",
  ) {}

  /** The caller owns the results, but the next call may overwrite them. */
  call(...arrays: TypedArray[]): Tensor[] {
    const { device } = this;
    // A profile times each operation, so it needs them dispatched.
    if (device !== "cpu" || profileClock() !== undefined)
      return scope(() => this.compute(...arrays.map((values) => tensor(values, { device }))));
    // Kernels have scratch for the threads that they were captured with.
    const key = [threadCount(), ...arrays.map(({ length }) => length)].join();
    const known = this.bySizes.get(key);
    if (known) {
      for (const [index, input] of known.inputs.entries()) elementsOf(input).set(arrays[index]);
      known.graph.replay();
    }
    return (known ?? this.capture(key, arrays)).outputs.map(sharing);
  }

  /** Drops the graphs. A later call captures again. */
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
        return keep({ inputs, outputs: graph.capture(() => this.compute(...inputs)) });
      });
      this.bySizes.set(key, { graph, ...tensors });
      return { graph, ...tensors };
    } catch (error) {
      graph[Symbol.dispose]();
      throw error;
    }
  }
}

/** A part of a graphed function that runs anew on each replay, as it must if it depends on a cache's length. */
export function eagerly(inputs: readonly Tensor[], compute: (...inputs: Tensor[]) => Tensor): Tensor {
  if (!isCapturing()) return compute(...inputs);
  const views = inputs.map((input) => withLayout(input, input.layout));
  let output: View | undefined;
  onHost(() =>
    scope(() => {
      const result = compute(...views.map(sharing));
      output ??= allocateOnCpu(result);
      copyInto(output, result);
    }),
  );
  recordAllocation((output as View).storage);
  return new Tensor(output as View);
}

function sharing(view: View): Tensor {
  view.storage.retain();
  return new Tensor(view);
}
