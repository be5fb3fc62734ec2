import { checkChoice } from "../core/checks.js";
import { ALL_DTYPES, DTYPES, type DType } from "../core/dtype.js";
import { Expr } from "../core/expr.js";
import { Formula, IDENTITY } from "../core/formula.js";
import { FUNCTIONS, type FunctionName } from "../core/functions.js";
import type { Layout } from "../core/layout.js";
import { type Device, elementCount } from "../core/storage.js";
import { withLayout } from "../core/view.js";
import { allocateOnCpu, bytesOf } from "../cpu/storage.js";
import { allocateOnGpu, upload } from "../gpu/storage.js";
import { map } from "../ops/map/map.js";
import type { Apply, Op, ViewOp } from "../ops/op.js";
import { AliasGroup } from "./alias-group.js";
import { dispatch } from "./dispatch.js";
import { checkTensors, Handle } from "./handle.js";
import { GradientMethods } from "./methods/gradients.js";
import { InPlaceMethods } from "./methods/in-place.js";
import { IndexingMethods } from "./methods/indexing.js";
import { LinearAlgebraMethods } from "./methods/linear-algebra.js";
import { ReadingMethods } from "./methods/reading.js";
import { ReductionMethods } from "./methods/reductions.js";
import { ViewMethods } from "./methods/views.js";
import { keep, scope } from "./scope.js";
import { record } from "./tape.js";
import { type Traceable, trace } from "./trace.js";

const MIXINS = [
  ViewMethods,
  ReadingMethods,
  IndexingMethods,
  ReductionMethods,
  LinearAlgebraMethods,
  InPlaceMethods,
  GradientMethods,
];

export interface Tensor
  extends ViewMethods,
    ReadingMethods,
    IndexingMethods,
    ReductionMethods,
    LinearAlgebraMethods,
    InPlaceMethods,
    GradientMethods {}

/**
 * A strided view of numbers on a device. No method consumes its inputs, and each gives a new handle, which lives until
 * its `scope` ends or it is disposed.
 *
 * @example
 * tensor([[1, 2], [3, 4]]).transpose(0, 1).mul(10).sum(1); // [40, 60]
 */
export class Tensor extends Handle {
  static {
    for (const { prototype } of MIXINS) {
      const { constructor: _, ...methods } = Object.getOwnPropertyDescriptors(prototype);
      Object.defineProperties(Tensor.prototype, methods);
    }
  }

  /**
   * A row-major copy.
   *
   * @example
   * zeros([2, 3]).transpose(0, 1).clone().strides; // [2, 1]
   */
  clone(): Tensor {
    return this.run(map, { formula: IDENTITY });
  }

  /**
   * Row-major: a view if this already is, and otherwise a copy.
   *
   * @example
   * zeros([2, 3, 4]).permute([2, 1, 0]).contiguous().strides; // [6, 2, 1]
   */
  contiguous(): Tensor {
    return this.isContiguous() ? this.reshape(this.shape) : this.clone();
  }

  /**
   * In another dtype, or a view if it is the same. Floats round to nearest even, and become integers towards zero.
   *
   * @example
   * tensor([-1.7, 2.5]).cast("int32"); // [-1, 2]
   */
  cast(dtype: DType): Tensor {
    checkChoice("cast: the dtype", dtype, ALL_DTYPES);
    return dtype === this.dtype ? this.expand(this.shape) : this.run(map, { formula: IDENTITY, dtype });
  }

  /**
   * A view that is cut off from the gradient tape.
   *
   * @example
   * ones([2], { requiresGrad: true }).detach().requiresGrad; // false
   */
  detach(): Tensor {
    return this.alias(this.layout);
  }

  /**
   * A copy on the GPU, or a view if it is already there.
   *
   * @example
   * await initGpu();
   * ones([2]).toGpu().device; // "gpu"
   */
  toGpu(): Tensor {
    if (this.device === "gpu") return this.expand(this.shape);
    return scope(() => {
      const copy = new Tensor(allocateOnGpu(this));
      upload(copy, bytesOf(this.contiguous()));
      return record({ name: "toGpu" }, undefined, [this], [copy])[0];
    });
  }

  /**
   * A copy on the CPU, cut off from the gradient tape, and in no scope.
   *
   * @example
   * await initGpu();
   * await ones([2], { device: "gpu" }).mul(2).toCpu(); // [2, 2]
   */
  async toCpu(): Promise<Tensor> {
    if (this.device === "cpu") return keep(scope(() => this.detach().clone()));
    const spec = { shape: this.shape, dtype: this.dtype };
    const bytes = await this.readBytes();
    const copy = new Tensor(allocateOnCpu(spec));
    bytesOf(copy).set(bytes);
    return copy;
  }

  /** A view, or a copy if it must go to the GPU. Coming back cannot be synchronous. @internal */
  on(device: Device): Tensor {
    return device === "gpu" ? this.toGpu() : this.expand(this.shape);
  }

  /**
   * Traces `transform` once and runs it over every element as one kernel, with a gradient.
   *
   * @example
   * tensor([1, 2]).map((value) => value.mul(value).add(1)); // [2, 5]
   */
  map(transform: (value: Expr) => Expr | number): Tensor {
    return this.run(map, { formula: Formula.trace(1, transform) });
  }

  override select(whenTrue: Tensor | number, whenFalse: Tensor | number): Tensor {
    // As a bool, the condition takes no part in type promotion.
    if (this.dtype === "bool") return super.select(whenTrue, whenFalse);
    return scope(() => this.ne(0).select(whenTrue, whenFalse));
  }

  /** @internal */
  protected get apply(): Apply {
    return apply;
  }

  /** @internal */
  protected view<Attrs>(op: ViewOp<Attrs>, attrs: Attrs): Tensor {
    const layout = op.layout(this.layout, attrs);
    elementCount(layout.shape); // A view that repeats elements must stay within what kernels can index, too.
    const view = this.alias(layout);
    if (!this.references.aliases) this.references.setAliases(new AliasGroup(this));
    view.references.setAliases(this.references.aliases);
    return record(op, attrs, [this], [view])[0];
  }

  protected compute(name: FunctionName, ...others: (Tensor | number)[]): Tensor {
    const operands: (Tensor | number)[] = [this];
    for (const other of others) operands.push(other);
    if (others.every((other) => other instanceof Tensor)) {
      return apply(map, operands as Tensor[], { formula: Formula.of(name, operands.length) })[0];
    }
    if (typeof others[0] === "number" && DTYPES[this.dtype].bytes === 2 && FUNCTIONS[name].result === "bool") {
      // A 16-bit 0.1 equals the number 0.1 only once that is rounded in the same way.
      using rounded = apply(map, [], { formula: Formula.constant(others[0]), dtype: this.dtype }, this.device)[0];
      return this.compute(name, rounded);
    }
    return applyElementwise(operands, (...values) => Expr.of(name, values), name);
  }

  private alias(layout: Layout): Tensor {
    this.storage.retain();
    return new Tensor(withLayout(this, layout));
  }
}

/** Runs an operation on its inputs' device, and records it if they require gradients. */
export function apply<Attrs>(op: Op<Attrs>, inputs: readonly Tensor[], attrs: Attrs, device?: Device): Tensor[] {
  checkTensors(op.name, inputs);
  const outputs = dispatch(op, inputs, attrs, device).map((view) => new Tensor(view));
  return record(op, attrs, inputs, outputs);
}

/** Traces `compute` on tensors and numbers, and runs it as one kernel. */
export function applyElementwise(operands: readonly (Tensor | number)[], compute: Traceable, name: string): Tensor {
  const { inputs, formula } = trace(name, operands, compute);
  return apply(map, inputs, { formula })[0];
}
