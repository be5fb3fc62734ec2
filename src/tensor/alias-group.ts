/**
 * Autograd for in-place writes through views, as PyTorch's CopySlices. A recorded write gives a new origin to every
 * view that covers it, so the views of one tensor share an alias group, which tracks the origin of their whole storage.
 */
import { DTYPES } from "../core/dtype.js";
import { type Layout, rowMajor } from "../core/layout.js";
import { type View, withLayout } from "../core/view.js";
import { scatterIntoZeros } from "../ops/gather/gather.js";
import { iota } from "../ops/iota.js";
import { copyInto, fill, temporaryCopy } from "../ops/map/write.js";
import { type Op, onBothDevices } from "../ops/op.js";
import { type Differentiable, Leaf, type Operand, OpNode, type Origin } from "./tape.js";

/** From the whole storage to one view of it. */
const read: Differentiable<Layout> = {
  name: "view",
  gradient: {
    backward: ({ upstream: [g], inputs: [whole], attrs: layout, apply }) => [
      scatterIntoZeros(whole.shape, 0, apply(iota, [], layout, g.device)[0].flatten(), g.flatten(), apply),
    ],
  },
};

interface Write {
  readonly earlier: Layout;
  readonly written: Layout;
}

/** The whole storage's gradient goes to the written values where they lie, and elsewhere to the earlier ones. */
const splitGradient: Op<Write> = {
  name: "write",
  infer: ([{ dtype }], { earlier, written }) => [earlier, written].map(({ shape }) => ({ shape, dtype })),
  ...onBothDevices(([g], [gradEarlier, gradWritten], { earlier, written }) => {
    const whole = temporaryCopy(g);
    copyInto(gradWritten, withLayout(whole, written));
    fill(withLayout(whole, written), 0);
    copyInto(gradEarlier, withLayout(whole, earlier));
  }),
};

/** From the earlier values and the written ones, each in its layout, to the whole storage. */
const write: Differentiable<Write> = {
  name: "write",
  gradient: {
    backward: ({ upstream, attrs, apply }) => apply(splitGradient, upstream, attrs),
  },
};

export class AliasGroup {
  changes = 0;
  /** Whether the storage is a parameter's, in whole or in part. */
  holdsParameter: boolean;
  private members = 0;
  /** The base tensor until the first change, and then the whole storage. */
  private latest: Operand & { readonly layout: Layout };

  constructor({ layout, dtype, origin }: View & Operand) {
    this.latest = { layout, shape: layout.shape, dtype, origin };
    this.holdsParameter = origin?.node instanceof Leaf;
    origin?.node.retain();
  }

  get isOnTape(): boolean {
    return this.latest.origin !== undefined;
  }

  /** Notes that `target` now holds the values of `result`. */
  change(target: View, result: Operand): void {
    const { latest } = this;
    const node = new OpNode(write, { earlier: latest.layout, written: target.layout }, [latest, result]);
    const shape = [target.storage.byteLength / DTYPES[target.dtype].bytes];
    this.latest = { layout: rowMajor(shape), shape, dtype: target.dtype, origin: { node, output: 0 } };
    node.retain();
    latest.origin?.node.release();
    this.changes++;
  }

  /** A view's origin, once there has been a change. */
  originOf(layout: Layout): Origin {
    return { node: new OpNode(read, layout, [this.latest]), output: 0 };
  }

  retain(): void {
    this.members++;
  }

  release(): void {
    if (--this.members === 0) this.latest.origin?.node.release();
  }
}
