/**
 * Runs a stack of frozen layers as JAX's `scan` does: one is captured as a graph, and that is replayed on the weights of
 * the others. On a short clip, dispatching every layer from JavaScript would take half as long as the kernels.
 */
import { profileClock } from "../core/profile.js";
import type { Steps } from "../core/steps.js";
import { isCapturing, KernelGraph } from "../cpu/graph.js";
import { type Address, heap } from "../cpu/heap.js";
import { type Extent, extentOf } from "../cpu/storage.js";
import { PackedWeights } from "../ops/matmul/packed-weights.js";
import { scope } from "../tensor/scope.js";
import { isRecorded } from "../tensor/tape.js";
import type { Tensor } from "../tensor/tensor.js";
import type { Module } from "./module.js";
import { stageByStage } from "./sequential.js";

/** From a tensor and further inputs to the shape of the first. What it launches may depend only on their layouts. */
type Layer = Module & { forward(x: Tensor, ...more: Tensor[]): Tensor };

/** A tensor as kernels see it. Two with one signature differ only in their addresses. */
interface Placement extends Extent {
  readonly signature: string;
}

interface Captured {
  readonly graph: KernelGraph;
  readonly placements: readonly Placement[];
  /** For each address within a placement, the index of that. */
  readonly owners: ReadonlyMap<Address, number>;
}

export class Scan {
  private own: { tensors: Tensor[]; placements: Placement[][] } | undefined;

  /** The layers differ only in their tensors, which are never replaced. */
  constructor(private readonly layers: readonly Layer[]) {}

  /** Runs as many layers as there are lists of further inputs, a step each. The caller opens the scope. */
  *steps(x: Tensor, inputs: readonly (readonly Tensor[])[]): Steps<Tensor> {
    const stages = inputs.map((more, index) => (each: Tensor) => this.layers[index].call(each, ...more));
    if (x.device !== "cpu" || isCapturing() || profileClock() !== undefined) return yield* stageByStage(stages, x);
    this.own ??= tensorsOf(this.layers);
    if (isRecorded([x, ...inputs.flat(), ...this.own.tensors])) return yield* stageByStage(stages, x);

    const state = x.clone();
    let captured: Captured | undefined;
    for (const [index, stage] of stages.entries()) {
      const { allocationCount } = heap();
      yield;
      // Other work may have taken the memory that the graph writes to.
      if (heap().allocationCount !== allocationCount) captured = undefined;
      const placements = [...this.own.placements[index], ...[state, ...inputs[index]].map(placementOf)];
      if (captured && areAlike(captured.placements, placements)) replay(captured, placements);
      else captured = capture(() => scope(() => void state.copy_(stage(state))), placements);
    }
    return state;
  }
}

/**
 * The graph holds no memory, so that a layer's intermediates share theirs as usual. It is of no use if the layer kept
 * any, as for a kernel's code, since a replay might write there. Nor is it if an address belongs to no intermediate,
 * and not to exactly one placement.
 */
function capture(step: () => void, placements: readonly Placement[]): Captured | undefined {
  const [graph, before] = [new KernelGraph({ holdsMemory: false }), heap().allocatedBytes];
  graph.capture(step);
  const { storages, addresses, usesHost } = graph.recording;
  if (usesHost || heap().allocatedBytes !== before || !storages.every(({ isFreed }) => isFreed)) return undefined;
  const [intermediates, owners] = [storages.map(extentOf), new Map<Address, number>()];
  for (const address of addresses) {
    const holds = ({ start, end }: Extent): boolean => address >= start && address < end;
    if (intermediates.some(holds)) continue;
    if (placements.filter(holds).length !== 1) return undefined;
    owners.set(address, placements.findIndex(holds));
  }
  return { graph, placements, owners };
}

function replay({ graph, placements, owners }: Captured, others: readonly Placement[]): void {
  graph.replay((address) => {
    const owner = owners.get(address);
    return owner === undefined ? address : address - placements[owner].start + others[owner].start;
  });
}

const areAlike = (a: readonly Placement[], b: readonly Placement[]): boolean =>
  a.length === b.length && a.every(({ signature }, index) => signature === b[index].signature);

function tensorsOf(layers: readonly Layer[]): { tensors: Tensor[]; placements: Placement[][] } {
  const byLayer = layers.map((layer) => Object.values(layer.stateDict()));
  return { tensors: byLayer.flat(), placements: byLayer.map((tensors) => tensors.map(placementOf)) };
}

function placementOf({ storage, dtype, shape, strides, offset }: Tensor): Placement {
  const packed = storage instanceof PackedWeights ? storage : undefined;
  const signature = [packed?.format.microkernel, dtype, shape, strides, offset].join(" ");
  return { signature, ...extentOf(packed?.panels.storage ?? storage) };
}
