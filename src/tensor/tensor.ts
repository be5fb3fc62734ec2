import { ALL_DTYPES, DTYPES, type DType, isFloat, type TypedArray } from "../core/dtype.js";
import { Elementwise } from "../core/elementwise.js";
import { checkChoice, checkInteger, checkOptions, invalidArgument, OssicleError } from "../core/errors.js";
import { Expr } from "../core/expr.js";
import { Formula, IDENTITY } from "../core/formula.js";
import type { FunctionName } from "../core/functions.js";
import { type AxisSlice, isRowMajor, type Layout, reshape, resolveReshape } from "../core/layout.js";
import {
  allAxes,
  checkShape,
  formatShape,
  product,
  resolveAxes,
  resolveAxis,
  type Shape,
  sameShape,
  shapeError,
} from "../core/shape.js";
import { type Device, elementCount, type Storage } from "../core/storage.js";
import { relaid, type View } from "../core/view.js";
import { allocateOnCpu, bytesOf, elementsOf } from "../cpu/storage.js";
import { allocateOnGpu, download, upload } from "../gpu/storage.js";
import { map } from "../ops/map/map.js";
import { matmul } from "../ops/matmul/matmul.js";
import type { Op, ViewOp } from "../ops/op.js";
import * as reductions from "../ops/reduce/reduce.js";
import { logSoftmax, softmax } from "../ops/softmax/softmax.js";
import { unfold } from "../ops/unfold.js";
import * as views from "../ops/views.js";
import { backpropagate } from "./backward.js";
import { dispatch } from "./dispatch.js";
import { overwrite } from "./in-place.js";
import { type Nested, nest } from "./nested.js";
import { printTensor } from "./print.js";
import { References } from "./references.js";
import { abandon, adopt, scope } from "./scope.js";
import * as statistics from "./statistics.js";
import { type Differentiable, isRecorded, Leaf, noGrad, type Origin, Step } from "./tape.js";

/** One axis, several, or (left out) all of them. */
export type Axes = number | readonly number[];

export interface ReduceOptions {
  /** Leave each reduced axis in place, with length 1. */
  keepDims?: boolean;
}

type Traceable = (...values: Expr[]) => Expr | number;

/**
 * A strided view of numbers on a device. No method consumes its inputs, and each gives a new handle, which lives until
 * its `scope` ends or it is disposed.
 */
export class Tensor extends Elementwise<Tensor> implements Disposable {
  readonly dtype: DType;
  /** @internal */
  readonly layout: Layout;
  private readonly references: References;

  /** Takes over one reference to the view's storage. @internal */
  constructor({ storage, dtype, layout }: View) {
    super();
    this.dtype = dtype;
    this.layout = layout;
    this.references = new References(storage);
    adopt(this, this.references);
  }

  // Description

  get shape(): Shape {
    return this.layout.shape;
  }

  /** The distance between neighbours along each axis, in elements. */
  get strides(): readonly number[] {
    return this.layout.strides;
  }

  /** Where the first element lies in the storage, in elements. */
  get offset(): number {
    return this.layout.offset;
  }

  get ndim(): number {
    return this.shape.length;
  }

  get device(): Device {
    return this.storage.device;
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

  get isDisposed(): boolean {
    return this.references.storage === undefined;
  }

  /** The length of one axis. */
  size(axis: number): number {
    return this.shape[resolveAxis("size", axis, this.ndim)];
  }

  /** The number of elements. */
  numel(): number {
    return product(this.shape);
  }

  /** Whether the elements lie in row-major order without gaps. */
  isContiguous(): boolean {
    return isRowMajor(this.layout);
  }

  // Reading

  /** A row-major copy of the elements. The 16-bit floats come as a Float32Array. */
  data(): TypedArray {
    if (this.device !== "cpu") {
      throw new OssicleError("DEVICE_MISMATCH", "A GPU tensor cannot be read synchronously. Use `await x.read()`.");
    }
    const readable = DTYPES[this.dtype].bytes === 2 ? "float32" : this.dtype;
    return scope(() => elementsOf(this.detach().cast(readable).contiguous()).slice());
  }

  /** `data()` for any device. */
  async read(): Promise<TypedArray> {
    if (this.device === "cpu") return this.data();
    using dense = this.contiguous();
    return new Float32Array((await download(dense)).buffer);
  }

  /** The elements as nested arrays. */
  toArray(): Nested<number> {
    return nest(this.data(), this.shape);
  }

  /** The only element. */
  item(): number {
    if (this.numel() !== 1) throw shapeError("item", `needs one element, but the shape is ${formatShape(this.shape)}`);
    return this.data()[0];
  }

  /** The values as NumPy would print them, with the shape and dtype. */
  override toString(): string {
    return printTensor(this);
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }

  // Views

  /** The axes in another order. */
  permute(axes: readonly number[]): Tensor {
    const order = resolveAxes("permute", axes, this.ndim);
    if (order.length !== this.ndim) throw shapeError("permute", `needs ${this.ndim} axes, but got ${order.length}`);
    return applyView(views.permute, this, order);
  }

  /** Two axes swapped. */
  transpose(a: number, b: number): Tensor {
    const [first, second] = [a, b].map((axis) => resolveAxis("transpose", axis, this.ndim));
    return applyView(views.permute, this, allAxes(this.ndim).with(first, second).with(second, first));
  }

  /** The same elements in another shape, in which one size may be -1. A view where possible, and otherwise a copy. */
  reshape(shape: Shape): Tensor {
    const target = resolveReshape(this.shape, shape);
    if (reshape(this.layout, target)) return applyView(views.reshape, this, target);
    return scope(() => applyView(views.reshape, this.clone(), target));
  }

  /** The axes from `first` to `last` as one. */
  flatten(first = 0, last = -1): Tensor {
    const [from, to] = [first, last].map((axis) => resolveAxis("flatten", axis, Math.max(this.ndim, 1)));
    if (from > to) throw shapeError("flatten", `axis ${first} comes after axis ${last}`);
    return this.reshape(this.shape.toSpliced(from, to - from + 1, product(this.shape.slice(from, to + 1))));
  }

  /** Without the given axes, or without all of them, where their length is 1. */
  squeeze(axes?: Axes): Tensor {
    const chosen = resolveAxes("squeeze", axes, this.ndim);
    return this.reshape(this.shape.filter((size, axis) => size !== 1 || !chosen.includes(axis)));
  }

  /** With a new axis of length 1. */
  unsqueeze(axis: number): Tensor {
    return this.reshape(this.shape.toSpliced(resolveAxis("unsqueeze", axis, this.ndim + 1), 0, 1));
  }

  /** Axes of length 1 repeated, and leading ones added, without a copy. A size of -1 keeps that axis. */
  expand(shape: Shape): Tensor {
    const target = shape.map((size, axis) => (size === -1 ? this.shape[axis - shape.length + this.ndim] : size));
    checkShape("expand", target);
    return applyView(views.expand, this, target);
  }

  /** For each axis an index or `[start, end, step]`, by NumPy's rules. */
  slice(...axes: AxisSlice[]): Tensor {
    return applyView(
      views.slice,
      this,
      axes.map((part) => (Array.isArray(part) ? [part[0], part[1], part[2]] : part)),
    );
  }

  /** `length` indices of one axis, from `start`. */
  narrow(axis: number, start: number, length: number): Tensor {
    checkInteger("narrow: start", start, 0, this.size(axis));
    checkInteger("narrow: length", length, 0, this.size(axis) - start);
    return this.slice(...new Array(resolveAxis("narrow", axis, this.ndim)).fill(null), [start, start + length]);
  }

  /** The windows of `size` that start every `hop` along an axis. A new last axis runs through each window. */
  unfold(axis: number, size: number, hop: number): Tensor {
    checkInteger("unfold: size", size, 1);
    checkInteger("unfold: hop", hop, 1);
    return applyView(unfold, this, { axis: resolveAxis("unfold", axis, this.ndim), size, hop });
  }

  // Copies

  /** A row-major copy. */
  clone(): Tensor {
    return apply(map, [this], { formula: IDENTITY })[0];
  }

  /** Row-major: a view if this already is, and otherwise a copy. */
  contiguous(): Tensor {
    return this.isContiguous() ? this.reshape(this.shape) : this.clone();
  }

  /** In another dtype, or a view if it is the same. Floats round to nearest even, and become integers towards zero. */
  cast(dtype: DType): Tensor {
    checkChoice("cast: the dtype", dtype, ALL_DTYPES);
    return dtype === this.dtype ? this.expand(this.shape) : apply(map, [this], { formula: IDENTITY, dtype })[0];
  }

  /** A copy on the GPU, after `await initGpu()`. */
  toGpu(): Tensor {
    if (this.device === "gpu") return this.expand(this.shape);
    return scope(() => {
      const copy = new Tensor(allocateOnGpu(this));
      upload(copy, bytesOf(this.contiguous()));
      return record({ name: "toGpu" }, undefined, [this], [copy])[0];
    });
  }

  /** A copy on the CPU, cut off from the gradient tape. */
  async toCpu(): Promise<Tensor> {
    if (this.device === "cpu") return this.detach();
    const values = await this.read();
    const copy = new Tensor(allocateOnCpu(this));
    elementsOf(copy).set(values);
    return copy;
  }

  // Arithmetic

  /** Traces `transform` once and runs it over every element as one kernel. */
  map(transform: (value: Expr) => Expr | number): Tensor {
    return apply(map, [this], { formula: Formula.trace(1, transform) })[0];
  }

  override select(whenTrue: Tensor | number, whenFalse: Tensor | number): Tensor {
    // As a bool, the condition has no say in the result's dtype.
    if (this.dtype === "bool") return super.select(whenTrue, whenFalse);
    return scope(() => this.ne(0).select(whenTrue, whenFalse));
  }

  /** The matrix product of the last two axes, broadcast over the others. A vector acts as one row or column. */
  matmul(other: Tensor): Tensor {
    checkTensors("matmul", [other]);
    if (this.ndim === 0 || other.ndim === 0) throw shapeError("matmul", "needs vectors or matrices, not rank 0");
    if (other.ndim === 1) return scope(() => this.matmul(other.unsqueeze(1)).squeeze(-1));
    if (this.ndim === 1) return scope(() => this.unsqueeze(0).matmul(other).squeeze(-2));
    return apply(matmul, [this, other], {})[0];
  }

  /** The sum. Integers and truth values give int32. */
  sum(axes?: Axes, options?: ReduceOptions): Tensor {
    return this.reduceWith(reductions.sum, axes, options);
  }

  /** The product. Integers and truth values give int32. */
  prod(axes?: Axes, options?: ReduceOptions): Tensor {
    return this.reduceWith(reductions.prod, axes, options);
  }

  /** The average. */
  mean(axes?: Axes, options?: ReduceOptions): Tensor {
    return scope(() => statistics.mean(this, resolveAxes("mean", axes, this.ndim), options));
  }

  /** The sum of squared deviations, divided by the count less `correction`. As in PyTorch, that is 1 by default. */
  variance(axes?: Axes, options: ReduceOptions & { correction?: number } = {}): Tensor {
    checkOptions("variance", options, ["keepDims", "correction"]);
    const { keepDims, correction = 1 } = options;
    return scope(() => statistics.variance(this, resolveAxes("variance", axes, this.ndim), correction, { keepDims }));
  }

  /** `log(sum(exp(this)))`, without overflow. */
  logSumExp(axes?: Axes, options?: ReduceOptions): Tensor {
    return scope(() => statistics.logSumExp(this, resolveAxes("logSumExp", axes, this.ndim), options));
  }

  /** The largest value, or NaN if there is one. */
  max(axes?: Axes, options?: ReduceOptions): Tensor {
    return this.reduceWith(reductions.max, axes, options);
  }

  /** The smallest value, or NaN if there is one. */
  min(axes?: Axes, options?: ReduceOptions): Tensor {
    return this.reduceWith(reductions.min, axes, options);
  }

  /** The first index of the largest value along an axis, or in the flattened tensor. */
  argmax(axis?: number, options?: ReduceOptions): Tensor {
    return this.findWith(reductions.argmax, axis, options);
  }

  /** The first index of the smallest value along an axis, or in the flattened tensor. */
  argmin(axis?: number, options?: ReduceOptions): Tensor {
    return this.findWith(reductions.argmin, axis, options);
  }

  /** Exponentials that add up to 1 along an axis. */
  softmax(axis = -1): Tensor {
    return apply(softmax, [this], { axis: resolveAxis("softmax", axis, this.ndim) })[0];
  }

  /** The logarithm of `softmax`, right also where that is too small to hold. */
  logSoftmax(axis = -1): Tensor {
    return apply(logSoftmax, [this], { axis: resolveAxis("logSoftmax", axis, this.ndim) })[0];
  }

  // In place. These write through views, allow operands that overlap this tensor, and have no gradient.

  /** `add` in place. */
  add_(other: Tensor | number): this {
    return this.update("add_", [this, other], (a, b) => a.add(b));
  }

  /** `sub` in place. */
  sub_(other: Tensor | number): this {
    return this.update("sub_", [this, other], (a, b) => a.sub(b));
  }

  /** `mul` in place. */
  mul_(other: Tensor | number): this {
    return this.update("mul_", [this, other], (a, b) => a.mul(b));
  }

  /** `div` in place. */
  div_(other: Tensor | number): this {
    return this.update("div_", [this, other], (a, b) => a.div(b));
  }

  /** `neg` in place. */
  neg_(): this {
    return this.update("neg_", [this], (x) => x.neg());
  }

  /** `sin` in place. */
  sin_(): this {
    return this.update("sin_", [this], (x) => x.sin());
  }

  /** `cos` in place. */
  cos_(): this {
    return this.update("cos_", [this], (x) => x.cos());
  }

  /** Sets every element. */
  fill_(value: number): this {
    return this.update("fill_", [value], (constant) => constant);
  }

  /** Takes the values of `source`, broadcast and cast. */
  copy_(source: Tensor): this {
    return this.update("copy_", [source], (value) => value);
  }

  /** `map` in place. `transform` also gets the values of `others`, broadcast. */
  map_(transform: (value: Expr, ...others: Expr[]) => Expr | number, ...others: (Tensor | number)[]): this {
    return this.update("map_", [this, ...others], transform);
  }

  // Gradients

  /** Whether operations on this tensor are recorded. It can be set on a float tensor that no recorded one made. */
  get requiresGrad(): boolean {
    return this.origin !== undefined;
  }

  set requiresGrad(wanted: boolean) {
    if (wanted === this.requiresGrad) return;
    if (this.origin?.node instanceof Step) {
      throw new OssicleError("NO_GRADIENT", "requiresGrad cannot be turned off on a computed tensor. Use detach().");
    }
    if (!isFloat(this.dtype)) {
      throw new OssicleError("DTYPE_MISMATCH", `Only float tensors have gradients, but this is ${this.dtype}.`);
    }
    this.origin = wanted ? { node: new Leaf(), output: 0 } : undefined;
  }

  /** What `backward` calls have added up. It belongs to this tensor; set it to `undefined` to start again. */
  get grad(): Tensor | undefined {
    return this.origin?.node instanceof Leaf ? this.origin.node.grad : undefined;
  }

  set grad(grad: Tensor | undefined) {
    const node = this.origin?.node;
    if (grad && !(node instanceof Leaf && sameShape(grad.shape, this.shape) && grad.dtype === this.dtype)) {
      throw new OssicleError("NO_GRADIENT", "grad can be set only on a parameter, to its own shape and dtype.");
    }
    if (node instanceof Leaf && grad !== node.grad) node.replace(grad && noGrad(() => grad.clone()));
  }

  /** @internal */
  get origin(): Origin | undefined {
    return this.references.origin;
  }

  set origin(origin: Origin | undefined) {
    if (this.storage) this.references.setOrigin(origin);
  }

  /**
   * Adds this tensor's gradient to the `grad` of each parameter that it came from. `upstream` weights the elements, and
   * may be left out if there is only one. Saved tensors are freed on the way, unless `retainGraph` is set.
   */
  backward(upstream?: Tensor, { retainGraph = false }: { retainGraph?: boolean } = {}): void {
    const { origin, shape, dtype, device } = this;
    if (upstream !== undefined) checkTensors("backward", [upstream]);
    if (!origin) throw new OssicleError("NO_GRADIENT", "backward: no input of this tensor has requiresGrad set.");
    if (upstream ? !sameShape(upstream.shape, shape) : this.numel() !== 1) {
      throw shapeError("backward", `a tensor of shape ${formatShape(shape)} needs an upstream gradient of that shape`);
    }
    scope(() => {
      const seed = upstream?.detach() ?? apply(map, [], { formula: Formula.constant(1), shape, dtype }, device)[0];
      backpropagate(origin, seed.cast(dtype), apply, retainGraph);
    });
  }

  /** A view that is cut off from the gradient tape. */
  detach(): Tensor {
    return alias(this, this.layout);
  }

  // Lifetime

  /** Frees this handle. The storage goes with the last view of it. Disposing twice does nothing. */
  dispose(): void {
    abandon(this, this.references);
    this.references.release();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  protected compute(name: FunctionName, ...others: (Tensor | number)[]): Tensor {
    return applyElementwise([this, ...others], (...operands) => Expr.of(name, operands), name);
  }

  private update(name: string, operands: readonly (Tensor | number)[], compute: Traceable): this {
    const { inputs, formula } = trace(name, operands, compute);
    overwrite(name, this, inputs, formula);
    return this;
  }

  private findWith(op: Op<reductions.ReduceAttrs>, axis?: number, options?: ReduceOptions): Tensor {
    if (axis !== undefined) return this.reduceWith(op, resolveAxis(op.name, axis, this.ndim), options);
    const shape = options?.keepDims ? this.shape.map(() => 1) : [];
    return scope(() => this.flatten().reduceWith(op, 0, options).reshape(shape));
  }

  private reduceWith(op: Op<reductions.ReduceAttrs>, axes?: Axes, options: ReduceOptions = {}): Tensor {
    checkOptions(op.name, options, ["keepDims"]);
    const { keepDims = false } = options;
    return apply(op, [this], { axes: resolveAxes(op.name, axes, this.ndim), keepDims })[0];
  }
}

/** Runs an operation on its inputs' device, and records it if they require gradients. */
export function apply<Attrs>(op: Op<Attrs>, inputs: readonly Tensor[], attrs: Attrs, device?: Device): Tensor[] {
  checkTensors(op.name, inputs);
  const outputs = dispatch(op, inputs, attrs, device ?? inputs[0]?.device ?? "cpu");
  return record(
    op,
    attrs,
    inputs,
    outputs.map((view) => new Tensor(view)),
  );
}

/** Traces `compute` on tensors and numbers, and runs it as one kernel. */
export function applyElementwise(operands: readonly (Tensor | number)[], compute: Traceable, name: string): Tensor {
  const { inputs, formula } = trace(name, operands, compute);
  return apply(map, inputs, { formula })[0];
}

/** The tensors among `operands` become the formula's inputs, and the numbers its constants. */
function trace(
  name: string,
  operands: readonly (Tensor | number)[],
  compute: Traceable,
): { inputs: Tensor[]; formula: Formula } {
  const inputs = operands.filter((operand) => typeof operand !== "number");
  checkTensors(name, inputs);
  let nextInput = 0;
  const values = operands.map((operand) =>
    typeof operand === "number" ? Expr.from(operand) : Expr.input(nextInput++),
  );
  return { inputs, formula: new Formula(Expr.from(compute(...values))) };
}

export function checkTensors(operation: string, values: readonly unknown[]): void {
  for (const value of values) {
    if (!(value instanceof Tensor)) throw invalidArgument(`${operation}: an operand`, "a tensor", value);
  }
}

function applyView<Attrs>(op: ViewOp<Attrs>, input: Tensor, attrs: Attrs): Tensor {
  const layout = op.layout(input.layout, attrs);
  elementCount(layout.shape); // A view that repeats elements must stay within what kernels can index, too.
  return record(op, attrs, [input], [alias(input, layout)])[0];
}

function alias(x: Tensor, layout: Layout): Tensor {
  x.storage.retain();
  return new Tensor(relaid(x, layout));
}

function record<Attrs>(
  op: Differentiable<Attrs>,
  attrs: Attrs,
  inputs: readonly Tensor[],
  outputs: Tensor[],
): Tensor[] {
  if (!isRecorded(inputs) || !outputs.some(({ dtype }) => isFloat(dtype))) return outputs;
  const node = new Step(op, attrs, inputs, outputs);
  outputs.forEach((tensor, output) => {
    if (isFloat(tensor.dtype)) tensor.origin = { node, output };
  });
  return outputs;
}
