import { promote } from "../core/dtype.js";
import { allAxes, sameShape } from "../core/shape.js";
import { byteLengthOf, type Spec } from "../core/storage.js";
import type { Apply } from "../ops/op.js";
import { keep, scope } from "./scope.js";
import { Leaf, noGrad, type Origin, Step, type TapeNode } from "./tape.js";
import type { Tensor } from "./tensor.js";

/**
 * Sends `seed` back from `root` and adds what arrives to each leaf's gradient. Leaves change last, so a failure leaves
 * them be.
 */
export function backpropagate(root: Origin, seed: Tensor, apply: Apply, retainGraph: boolean): void {
  const nodes = youngestFirst(root.node);
  const totals = new Map(nodes.map((node): [TapeNode, Tensor[]] => [node, []]));
  const gradientsOf = (node: TapeNode): Tensor[] => totals.get(node) as Tensor[];

  function deliver({ node, output }: Origin, gradient: Tensor): void {
    const earlier = gradientsOf(node)[output];
    gradientsOf(node)[output] = keep(earlier ? earlier.add(gradient) : gradient.detach());
    earlier?.dispose();
  }

  function discard(node: TapeNode): void {
    for (const gradient of gradientsOf(node).splice(0)) gradient?.dispose();
  }

  function passThrough(step: Step): void {
    step.backward(gradientsOf(step), apply).forEach((gradient, input) => {
      const source = step.sources[input];
      if (source && gradient) deliver(source, conformed(gradient, step.inputs[input]));
    });
    discard(step);
    if (!retainGraph) step.dropTensors();
  }

  function collect(leaf: Leaf): void {
    const [gradient] = gradientsOf(leaf);
    leaf.replace(leaf.grad?.add(gradient) ?? (ownsItsStorage(gradient) ? gradient.detach() : gradient.clone()));
    discard(leaf);
  }

  try {
    noGrad(() => {
      deliver(root, seed);
      for (const node of nodes) if (node instanceof Step && gradientsOf(node).length) scope(() => passThrough(node));
      for (const node of nodes) if (node instanceof Leaf && gradientsOf(node).length) scope(() => collect(node));
    });
  } finally {
    nodes.forEach(discard);
  }
}

function youngestFirst(root: TapeNode): TapeNode[] {
  const reached = new Set([root]);
  for (const node of reached) {
    for (const source of node.sources) if (source) reached.add(source.node);
  }
  return [...reached].sort((a, b) => b.serial - a.serial);
}

/** Undoes the broadcasting and promotion that an input went through. */
function conformed(gradient: Tensor, { shape, dtype }: Spec): Tensor {
  if (sameShape(gradient.shape, shape)) return gradient.cast(dtype);
  const added = gradient.ndim - shape.length;
  const broadcastTo = allAxes(gradient.ndim).filter((axis) => gradient.shape[axis] !== shape[axis - added]);
  return gradient.cast(promote(gradient.dtype, dtype)).sum(broadcastTo).reshape(shape).cast(dtype);
}

function ownsItsStorage(x: Tensor): boolean {
  return !x.storage.isShared && x.isContiguous() && x.storage.byteLength === byteLengthOf(x);
}
