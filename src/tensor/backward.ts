import { promote } from "../core/dtype.js";
import { allAxes, sameShape } from "../core/shape.js";
import { byteLengthOf, type Spec } from "../core/storage.js";
import type { Apply } from "../ops/op.js";
import { keep, scope } from "./scope.js";
import { Leaf, noGrad, OpNode, type Origin, type TapeNode } from "./tape.js";
import type { Tensor } from "./tensor.js";

/**
 * Reverse-mode autodiff: sends `seed` back from `root` and accumulates into each leaf's gradient. Leaves change last,
 * so a failure leaves them unchanged.
 */
export function backpropagate(root: Origin, seed: Tensor, apply: Apply, retainGraph: boolean): void {
  const nodes = reverseTopological(root.node);
  const totals = new Map(nodes.map((node): [TapeNode, Tensor[]] => [node, []]));
  const gradientsOf = (node: TapeNode): Tensor[] => totals.get(node) as Tensor[];

  function accumulate({ node, output }: Origin, gradient: Tensor): void {
    const earlier = gradientsOf(node)[output];
    gradientsOf(node)[output] = keep(earlier ? earlier.add(gradient) : gradient.detach());
    earlier?.dispose();
  }

  function discard(node: TapeNode): void {
    for (const gradient of gradientsOf(node).splice(0)) gradient?.dispose();
  }

  function propagate(node: OpNode): void {
    node.backward(gradientsOf(node), apply).forEach((gradient, input) => {
      const source = node.sources[input];
      if (source && gradient) accumulate(source, unbroadcast(gradient, node.inputs[input]));
    });
    discard(node);
    if (!retainGraph) node.dropTensors();
  }

  function updateLeaf(leaf: Leaf): void {
    const [gradient] = gradientsOf(leaf);
    leaf.replace(leaf.grad?.add(gradient) ?? (ownsItsStorage(gradient) ? gradient.detach() : gradient.clone()));
    discard(leaf);
  }

  try {
    noGrad(() => {
      accumulate(root, seed);
      for (const node of nodes) if (node instanceof OpNode && gradientsOf(node).length) scope(() => propagate(node));
      for (const node of nodes) if (node instanceof Leaf && gradientsOf(node).length) scope(() => updateLeaf(node));
    });
  } finally {
    nodes.forEach(discard);
  }
}

function reverseTopological(root: TapeNode): TapeNode[] {
  const reached = new Set([root]);
  for (const node of reached) {
    for (const source of node.sources) if (source) reached.add(source.node);
  }
  return [...reached].sort((a, b) => b.serial - a.serial);
}

/** Undoes the broadcasting and promotion that an input went through. */
function unbroadcast(gradient: Tensor, { shape, dtype }: Spec): Tensor {
  if (sameShape(gradient.shape, shape)) return gradient.cast(dtype);
  const added = gradient.ndim - shape.length;
  const broadcastAxes = allAxes(gradient.ndim).filter((axis) => gradient.shape[axis] !== shape[axis - added]);
  return gradient.cast(promote(gradient.dtype, dtype)).sum(broadcastAxes).reshape(shape).cast(dtype);
}

function ownsItsStorage(x: Tensor): boolean {
  return !x.storage.isShared && x.isContiguous() && x.storage.byteLength === byteLengthOf(x);
}
