/**
 * Runs a stack of frozen layers as JAX's `scan` does: one is captured as a graph, and that is replayed on the weights of
 * the others. On a short clip, dispatching every layer from JavaScript would take half as long as the kernels.
 */
import { profileClock } from "../core/profile.js";
import { KernelGraph } from "../cpu/graph.js";
import { type Address, heap } from "../cpu/heap.js";
import { addressOf } from "../cpu/storage.js";
import { PackedWeights } from "../ops/matmul/packed-weights.js";
import { scope } from "../tensor/scope.js";
import { isRecorded } from "../tensor/tape.js";
import type { Tensor } from "../tensor/tensor.js";
import type { Module } from "./module.js";
import { inSequence } from "./sequential.js";

/** From a tensor and further inputs to the shape of the first. What it launches may depend only on their layouts. */
type Layer = Module & { forward(x: Tensor, ...more: Tensor[]): Tensor };

/** A tensor as kernels see it. Two with one signature differ only in their addresses. */
interface Placement {
  readonly signature: string;
  readonly start: Address;
  readonly end: Address;
}

interface Captured {
  readonly graph: KernelGraph;
  readonly placements: readonly Placement[];
  /** For each address, the index of the placement that holds it, or -1. */
  readonly owners: Map<Address, number>;
}

export class Scan {
  private placements: Placement[][] | undefined;

  /** The layers differ only in their tensors, which are never replaced. */
  constructor(private readonly layers: readonly Layer[]) {}

  /** Runs as many layers as there are lists of further inputs. */
  call(x: Tensor, inputs: readonly (readonly Tensor[])[]): Tensor {
    const stages = inputs.map((more, index) => (each: Tensor) => this.layers[index].call(each, ...more));
    if (x.device !== "cpu" || isRecorded([x]) || profileClock() !== undefined) return inSequence(stages, x);
    this.placements ??= this.layers.map((layer) => Object.values(layer.stateDict()).map(placementOf));

    const state = x.clone();
    let captured: Captured | undefined;
    for (const [index, stage] of stages.entries()) {
      const placements = [...this.placements[index], ...inputs[index].map(placementOf)];
      if (captured && areAlike(captured.placements, placements)) replay(captured, placements);
      else captured = capture(() => scope(() => void state.copy_(stage(state))), placements);
    }
    return state;
  }
}

/**
 * The graph holds no memory, so that a layer's intermediates share theirs as usual. It is of no use if the layer kept
 * any, as for a kernel's code, since a replay might write there.
 */
function capture(step: () => void, placements: readonly Placement[]): Captured | undefined {
  const [graph, before] = [new KernelGraph({ holdsMemory: false }), heap().allocatedBytes];
  graph.capture(step);
  return heap().allocatedBytes === before && graph.isRelocatable ? { graph, placements, owners: new Map() } : undefined;
}

function replay({ graph, placements, owners }: Captured, others: readonly Placement[]): void {
  graph.replay((address) => {
    const owner = owners.get(address) ?? placements.findIndex(({ start, end }) => address >= start && address < end);
    owners.set(address, owner);
    return owner < 0 ? address : address - placements[owner].start + others[owner].start;
  });
}

const areAlike = (a: readonly Placement[], b: readonly Placement[]): boolean =>
  a.length === b.length && a.every(({ signature }, index) => signature === b[index].signature);

function placementOf(tensor: Tensor): Placement {
  const { storage, dtype, shape, strides, offset } = tensor;
  const [view, format] = storage instanceof PackedWeights ? [storage.panels, storage.format.microkernel] : [tensor, ""];
  const start = addressOf({ storage: view.storage, dtype, layout: { shape, strides, offset: 0 } });
  return { signature: [format, dtype, shape, strides, offset].join(" "), start, end: start + view.storage.byteLength };
}
