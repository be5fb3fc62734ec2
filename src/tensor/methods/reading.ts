import { checkOptions } from "../../core/checks.js";
import { DTYPES, type TypedArray } from "../../core/dtype.js";
import { OssicleError } from "../../core/errors.js";
import { Formula } from "../../core/formula.js";
import { formatShape, sameShape, shapeError } from "../../core/shape.js";
import { type ArrayDType, bytesOf, elementsOf, TYPED_ARRAYS } from "../../cpu/storage.js";
import { download } from "../../gpu/storage.js";
import { map } from "../../ops/map/map.js";
import { checkOnCpu } from "../dispatch.js";
import { checkTensors, Handle } from "../handle.js";
import { type Nested, nest } from "../nested.js";
import { printTensor } from "../print.js";
import { scope } from "../scope.js";
import type { Tensor } from "../tensor.js";

/** How close `allClose` wants two values. */
export interface Tolerance {
  /** The relative tolerance. The default is 1e-5. */
  rtol?: number;
  /** The absolute tolerance. The default is 1e-8. */
  atol?: number;
  /** Whether NaN counts as close to NaN. */
  equalNan?: boolean;
}

/** The methods that give plain JavaScript values. */
export abstract class ReadingMethods extends Handle {
  /**
   * A row-major copy of the elements. The 16-bit floats come as a Float32Array.
   *
   * @example
   * tensor([[1, 2], [3, 4]]).data(); // [1, 2, 3, 4]
   */
  data(this: Tensor): TypedArray {
    if (this.device !== "cpu") {
      throw new OssicleError("DEVICE_MISMATCH", "A GPU tensor cannot be read synchronously. Use `await x.read()`.");
    }
    if (DTYPES[this.dtype].bytes === 2) return scope(() => elementsOf(this.detach().cast("float32")).slice());
    return this.isContiguous() ? elementsOf(this).slice() : scope(() => this.detach().clone().data());
  }

  /**
   * `data()` for any device.
   *
   * @example
   * await tensor([1, 2]).read(); // [1, 2]
   */
  async read(this: Tensor): Promise<TypedArray> {
    if (this.device === "cpu") return this.data();
    const dtype = DTYPES[this.dtype].bytes === 2 ? "float32" : (this.dtype as ArrayDType);
    using values = scope(() => this.detach().cast(dtype));
    return new TYPED_ARRAYS[dtype]((await values.readBytes()).buffer as ArrayBuffer);
  }

  /** The elements as they are stored, in row-major order. On the CPU these may be the heap's own bytes. @internal */
  async readBytes(this: Tensor): Promise<Uint8Array> {
    using dense = scope(() => this.detach().contiguous());
    if (this.device === "gpu") return download(dense);
    return this.isContiguous() ? bytesOf(dense) : bytesOf(dense).slice();
  }

  /**
   * The elements as nested arrays. Truth values come as 0 and 1.
   *
   * @example
   * ones([1, 2]).toArray(); // [[1, 1]]
   */
  toArray(this: Tensor): Nested<number> {
    return nest(this.data(), this.shape);
  }

  /**
   * The only element.
   *
   * @example
   * tensor([1, 2]).sum().item(); // 3
   */
  item(this: Tensor): number {
    if (this.numel() !== 1) throw shapeError("item", `needs one element, but the shape is ${formatShape(this.shape)}`);
    return this.data()[0];
  }

  /**
   * Folds the elements, in row-major order, with any JavaScript function. `reduce` is much faster.
   *
   * @example
   * tensor([1, 2, 3]).fold((text, value) => text + value, ""); // "123"
   */
  fold<Result>(this: Tensor, combine: (result: Result, value: number) => Result, initial: Result): Result {
    checkOnCpu("fold", this);
    let result = initial;
    for (const value of this.data()) result = combine(result, value);
    return result;
  }

  /**
   * Whether both have the same shape and values.
   *
   * @example
   * ones([2]).equal(tensor([1, 1])); // true
   */
  equal(this: Tensor, other: Tensor): boolean {
    checkTensors("equal", [other]);
    checkOnCpu("equal", this, other);
    return sameShape(this.shape, other.shape) && scope(() => this.eq(other).all().item() === 1);
  }

  /**
   * Whether `|this - other| <= atol + rtol * |other|` everywhere, after broadcasting.
   *
   * @example
   * tensor([1, 2]).allClose(tensor([1, 2.001]), { atol: 0.01 }); // true
   */
  allClose(this: Tensor, other: Tensor, tolerance: Tolerance = {}): boolean {
    checkTensors("allClose", [other]);
    checkOnCpu("allClose", this, other);
    checkOptions("allClose", tolerance, ["rtol", "atol", "equalNan"]);
    const { rtol = 1e-5, atol = 1e-8, equalNan = false } = tolerance;
    const formula = Formula.trace(2, (a, b) => {
      const distance = a.sub(b).abs();
      const isNear = distance.le(b.abs().mul(rtol).add(atol)).logicalAnd(distance.lt(Infinity));
      return isNear.logicalOr(a.eq(b)).logicalOr(equalNan ? a.isNaN().logicalAnd(b.isNaN()) : 0);
    });
    return scope(() => this.run(map, { formula }, other.cast("float64")).all().item() === 1);
  }

  /**
   * The values as NumPy would print them, with the shape and dtype. `console.log` shows the same.
   *
   * @example
   * arange(2).toString(); // "tensor([0, 1], shape=[2], dtype=float32)"
   */
  override toString(this: Tensor): string {
    return printTensor(this);
  }

  /** @hidden */
  toJSON(this: Tensor): Nested<number> {
    return this.toArray();
  }

  /** Otherwise `loss < best` would silently be false. @hidden */
  [Symbol.toPrimitive](this: Tensor, hint: string): string {
    if (hint !== "number") return this.toString();
    throw new OssicleError(
      "INVALID_ARGUMENT",
      "A tensor is not a number. Use item(), or methods such as mul() and lt().",
    );
  }

  /** @hidden */
  [Symbol.for("nodejs.util.inspect.custom")](this: Tensor): string {
    return this.toString();
  }
}
