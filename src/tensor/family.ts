/**
 * A recorded change in place gives new values, and so a new origin, to every view that covers them. The views of one
 * tensor therefore share a family, which tracks the origin of their whole storage.
 */
import { DTYPES } from "../core/dtype.js";
import { Formula } from "../core/formula.js";
import { type Layout, rowMajor } from "../core/layout.js";
import type { View } from "../core/view.js";
import { iota } from "../ops/iota.js";
import { map } from "../ops/map/map.js";
import type { Apply } from "../ops/op.js";
import { type Differentiable, Leaf, type Operand, type Origin, Step } from "./tape.js";
import type { Tensor } from "./tensor.js";

const ZERO = Formula.constant(0);

/** From the whole storage to one view of it. */
const read: Differentiable<Layout> = {
  name: "view",
  gradient: {
    backward: ({ upstream: [g], inputs: [whole], attrs: layout, apply }) => [spread(g, layout, whole.shape[0], apply)],
  },
};

/** From the earlier values and the written ones, each in its layout, to the whole storage. */
const write: Differentiable<{ earlier: Layout; written: Layout }> = {
  name: "write",
  gradient: {
    backward({ upstream: [g], attrs: { earlier, written }, apply }) {
      const pick = (whole: Tensor, layout: Layout): Tensor =>
        whole.gather(0, places(layout, apply)).reshape(layout.shape);
      const ofWritten = pick(g, written);
      const isWritten = spread(
        ofWritten.map(() => 1),
        written,
        g.numel(),
        apply,
      );
      return [pick(isWritten.select(0, g), earlier), ofWritten];
    },
  },
};

export class Family {
  changes = 0;
  private members = 0;
  /** The founder until the first change, and then the whole storage. */
  private latest: Operand & { readonly layout: Layout };

  constructor({ layout, dtype, origin }: View & Operand) {
    this.latest = { layout, shape: layout.shape, dtype, origin };
    origin?.node.retain();
  }

  /** Whether these are views of a parameter. */
  get isOfLeaf(): boolean {
    return this.latest.origin?.node instanceof Leaf;
  }

  /** Notes that `target` now holds the values of `result`. */
  change(target: View, result: Operand): void {
    const { latest } = this;
    const node = new Step(write, { earlier: latest.layout, written: target.layout }, [latest, result]);
    const shape = [target.storage.byteLength / DTYPES[target.dtype].bytes];
    this.latest = { layout: rowMajor(shape), shape, dtype: target.dtype, origin: { node, output: 0 } };
    node.retain();
    latest.origin?.node.release();
    this.changes++;
  }

  /** A view's origin, once there has been a change. */
  originOf(layout: Layout): Origin {
    return { node: new Step(read, layout, [this.latest]), output: 0 };
  }

  retain(): void {
    this.members++;
  }

  release(): void {
    if (--this.members === 0) this.latest.origin?.node.release();
  }
}

/** Where in the storage each element of a layout lies, as a vector. */
function places(layout: Layout, apply: Apply): Tensor {
  return apply(iota, [], layout)[0].flatten();
}

/** Adds each value to its place in a storage of `count` zeros. */
function spread(values: Tensor, layout: Layout, count: number, apply: Apply): Tensor {
  const [zeros] = apply(map, [], { formula: ZERO, shape: [count], dtype: values.dtype });
  return zeros.scatterAdd(0, places(layout, apply), values.flatten());
}
