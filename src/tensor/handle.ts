import type { DType } from "../core/dtype.js";
import { Elementwise } from "../core/elementwise.js";
import { invalidArgument, OssicleError } from "../core/errors.js";
import { isRowMajor, type Layout } from "../core/layout.js";
import { formatShape, product, resolveAxis, type Shape } from "../core/shape.js";
import type { Device, Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import type { Apply, Op, ViewOp } from "../ops/op.js";
import { References } from "./references.js";
import { adopt, disown } from "./scope.js";
import type { Origin } from "./tape.js";
import type { Tensor } from "./tensor.js";

/** A tensor's metadata and lifetime: the base class of the mixins in `methods/`. */
export abstract class Handle extends Elementwise<Tensor> implements Disposable {
  /**
   * The type of the elements.
   *
   * @example
   * tensor([1, 2]).dtype; // "float32"
   */
  readonly dtype: DType;
  /** @internal */
  layout: Layout;
  /** @internal */
  readonly references: References;

  /** Takes over one reference to the view's storage. @internal */
  constructor({ storage, dtype, layout }: View) {
    super();
    this.dtype = dtype;
    this.layout = layout;
    this.references = new References(storage);
    adopt(this);
  }

  /**
   * The length of each axis.
   *
   * @example
   * zeros([2, 3]).shape; // [2, 3]
   */
  get shape(): Shape {
    return this.layout.shape;
  }

  /**
   * The distance between neighbours along each axis, in elements.
   *
   * @example
   * zeros([2, 3]).transpose(0, 1).strides; // [1, 3]
   */
  get strides(): readonly number[] {
    return this.layout.strides;
  }

  /**
   * Where the first element lies in the storage, in elements.
   *
   * @example
   * zeros([2, 3]).slice(1).offset; // 3
   */
  get offset(): number {
    return this.layout.offset;
  }

  /**
   * The number of axes.
   *
   * @example
   * zeros([2, 3]).ndim; // 2
   */
  get ndim(): number {
    return this.shape.length;
  }

  /**
   * Where the elements are.
   *
   * @example
   * zeros([2]).device; // "cpu"
   */
  get device(): Device {
    return this.storage.device;
  }

  /**
   * Whether this handle has been freed.
   *
   * @example
   * zeros([2]).isDisposed; // false
   */
  get isDisposed(): boolean {
    return this.references.storage === undefined;
  }

  /** @internal */
  get storage(): Storage {
    if (this.references.storage) return this.references.storage;
    throw new OssicleError(
      "DISPOSED",
      `A tensor of shape ${formatShape(this.shape)} was used after it was freed. ` +
        "To use a tensor beyond its scope(), return it or pass it to keep().",
    );
  }

  /** @internal */
  get origin(): Origin | undefined {
    const { references } = this;
    if (references.aliases && references.changesSeen < references.aliases.changes) {
      references.setOrigin(references.aliases.originOf(this.layout));
    }
    return references.origin;
  }

  /** @internal */
  set origin(origin: Origin | undefined) {
    // Reading the storage throws if this handle has been freed.
    if (this.storage) this.references.setOrigin(origin);
  }

  /**
   * The length of one axis.
   *
   * @example
   * zeros([2, 3]).size(-1); // 3
   */
  size(axis: number): number {
    return this.shape[resolveAxis("size", axis, this.ndim)];
  }

  /**
   * The number of elements.
   *
   * @example
   * zeros([2, 3]).numel(); // 6
   */
  numel(): number {
    return product(this.shape);
  }

  /**
   * Whether the elements lie in row-major order without gaps.
   *
   * @example
   * zeros([2, 3]).transpose(0, 1).isContiguous(); // false
   */
  isContiguous(): boolean {
    return isRowMajor(this.layout);
  }

  /**
   * Frees this handle, as `using` does. The storage goes with the last view of it. Disposing twice does nothing.
   *
   * @example
   * const x = zeros([1000]);
   * x.dispose();
   * x.isDisposed; // true
   */
  dispose(): void {
    disown(this);
    this.references.release();
  }

  /** @hidden */
  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Applies an operation with one output to this tensor and `others`. @internal */
  protected run<Attrs>(op: Op<Attrs>, attrs: Attrs, ...others: Tensor[]): Tensor {
    return this.apply(op, [this as Handle as Tensor, ...others], attrs)[0];
  }

  /** These two make tensors, which only `Tensor` can. @internal */
  protected abstract get apply(): Apply;

  /** @internal */
  protected abstract view<Attrs>(op: ViewOp<Attrs>, attrs: Attrs): Tensor;
}

export function checkTensors(operation: string, values: readonly unknown[], expected = "a tensor"): void {
  for (const value of values) {
    if (!(value instanceof Handle)) throw invalidArgument(`${operation}: an operand`, expected, value);
  }
}
