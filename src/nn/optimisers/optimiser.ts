import { workingFloat } from "../../core/dtype.js";
import { invalidArgument, OssicleError } from "../../core/errors.js";
import { tensor, zeros } from "../../tensor/create.js";
import { checkTensors } from "../../tensor/handle.js";
import { keep, scope } from "../../tensor/scope.js";
import { noGrad, OpNode } from "../../tensor/tape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { loadState, type StateDict } from "../state.js";
import type { Schedule } from "./schedules.js";

/** What every optimiser takes. */
export interface OptimiserOptions {
  /** A number, or a schedule that gives it for each step. The default is 0.001. */
  learningRate?: number | Schedule;
  /** How strongly the parameters are drawn towards 0. */
  weightDecay?: number;
}

/** What one parameter's update gets. */
export interface Update {
  readonly parameter: Tensor;
  readonly grad: Tensor;
  /** The optimiser's running averages for it, which start at 0. */
  readonly averages: readonly Tensor[];
  /** How often it has been updated, this time included. */
  readonly count: number;
  readonly learningRate: number;
}

/**
 * Changes parameters in place by their gradients. One that has no gradient is left alone.
 *
 * @example
 * const x = tensor([1], { requiresGrad: true });
 * const optimiser = new SGD([x], { learningRate: 0.25 });
 * x.mul(x).sum().backward();
 * optimiser.step();
 * x; // [0.5]
 */
export abstract class Optimiser implements Disposable {
  /** A number or a schedule. It may be changed between steps. */
  learningRate: number | Schedule;
  private readonly parameters: readonly Tensor[];
  /** How often each parameter has been updated, and then how often `step` has been called. */
  private readonly counts: Int32Array;
  private countsAsTensor: Tensor | undefined;
  private readonly averages = new Map<Tensor, Tensor[]>();

  protected constructor(
    parameters: Iterable<Tensor>,
    { learningRate = 1e-3 }: OptimiserOptions,
    private readonly averageNames: readonly string[],
  ) {
    const { name } = this.constructor;
    this.parameters = Symbol.iterator in Object(parameters) ? [...new Set(parameters)] : [];
    if (this.parameters.length === 0) throw invalidArgument(`${name}: the parameters`, "a list of tensors", parameters);
    checkTensors(name, this.parameters);
    const computed = this.parameters.findIndex(({ origin }) => origin?.node instanceof OpNode);
    if (computed >= 0) {
      const remedy = "Compute its first values without requiresGrad, and set that afterwards";
      throw new OssicleError(
        "NO_GRADIENT",
        `${name}: tensor ${computed} is computed from a parameter, and so gets no grad. ${remedy}.`,
      );
    }
    this.learningRate = typeof learningRate === "function" ? learningRate : checkRate("learningRate", learningRate);
    this.counts = new Int32Array(this.parameters.length + 1);
  }

  /**
   * Updates the parameters once.
   *
   * @example
   * new SGD(new Linear(4, 2).parameters()).step();
   */
  step(): void {
    const { counts } = this;
    const rate =
      typeof this.learningRate === "function" ? this.learningRate(counts[counts.length - 1]) : this.learningRate;
    const learningRate = checkRate("learningRate", rate);
    counts[counts.length - 1]++;
    this.parameters.forEach((parameter, index) => {
      const { grad } = parameter;
      if (!grad) return;
      const averages = this.averagesOf(parameter);
      noGrad(() => scope(() => this.update({ parameter, grad, averages, count: ++counts[index], learningRate })));
    });
  }

  /**
   * Frees the gradients, so that the next `backward` starts from nothing.
   *
   * @example
   * const x = tensor(1, { requiresGrad: true });
   * x.backward();
   * new SGD([x]).zeroGrad();
   * x.grad === undefined; // true
   */
  zeroGrad(): void {
    for (const parameter of this.parameters) parameter.grad = undefined;
  }

  /**
   * Its state, to save with `saveSafetensors`. The tensors are its own, not copies.
   *
   * @example
   * Object.keys(new AdamW([ones([2], { requiresGrad: true })]).stateDict()); // ["counts", "0.mean", "0.meanSquare"]
   */
  stateDict(): StateDict {
    const state = this.tensors();
    scope(() => state.counts.copy_(tensor(this.counts)));
    return state;
  }

  /**
   * Carries on from the `stateDict` of an optimiser of the same kind, on the same parameters in the same order.
   *
   * @example
   * const parameters = new Linear(4, 2).parameters();
   * new AdamW(parameters).loadStateDict(new AdamW(parameters).stateDict());
   */
  loadStateDict(state: StateDict): void {
    const own = this.tensors();
    loadState(own, state);
    this.counts.set(own.counts.data());
  }

  /**
   * Frees its state. The parameters stay.
   *
   * @example
   * new AdamW(new Linear(4, 2).parameters()).dispose();
   */
  dispose(): void {
    for (const held of [this.countsAsTensor, ...[...this.averages.values()].flat()]) held?.dispose();
  }

  /** @hidden */
  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Changes one parameter, inside a scope and `noGrad`. */
  protected abstract update(update: Update): void;

  private tensors(): StateDict {
    const averages = this.parameters.flatMap((parameter, index) =>
      this.averagesOf(parameter).map((average, which) => [`${index}.${this.averageNames[which]}`, average]),
    );
    this.countsAsTensor ??= keep(tensor(this.counts));
    return { counts: this.countsAsTensor, ...Object.fromEntries(averages) };
  }

  private averagesOf(parameter: Tensor): Tensor[] {
    // A squared gradient would underflow in a 16-bit float.
    const create = (): Tensor =>
      zeros(parameter.shape, { dtype: workingFloat(parameter.dtype), device: parameter.device });
    const averages = this.averages.get(parameter) ?? keep(scope(() => this.averageNames.map(create)));
    this.averages.set(parameter, averages);
    return averages;
  }
}

export function checkRate(name: string, value: number, limit = Infinity): number {
  if (typeof value === "number" && value >= 0 && value < limit) return value;
  throw invalidArgument(name, limit === Infinity ? "a finite number, at least 0" : `from 0 up to ${limit}`, value);
}
