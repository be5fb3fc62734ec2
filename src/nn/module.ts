import { isFloat } from "../core/dtype.js";
import { moveToGpu } from "../tensor/move.js";
import { isContainer, scope } from "../tensor/scope.js";
import { Tensor } from "../tensor/tensor.js";
import { loadState, type StateDict, type StateMismatch } from "./state.js";

/**
 * A layer or a model. Write `forward`, and use `call`. Tensors and modules in its fields, also within arrays, maps and
 * plain objects, are its parameters and submodules.
 *
 * @example
 * class Block extends Module {
 *   dense = new Linear(16, 16);
 *   forward(x) {
 *     return this.dense.call(x).gelu().add(x);
 *   }
 * }
 * new Block().call(ones([3, 16])).shape; // [3, 16]
 */
export abstract class Module implements Disposable {
  /** Whether layers such as `Dropout` act. `train` and `eval` set it, and a new module is training. */
  training = true;

  /** What the module computes. */
  abstract forward(...inputs: never[]): unknown;

  /**
   * Runs `forward` in a scope, so that only its result stays in memory.
   *
   * @example
   * new Linear(4, 2).call(ones([4])).shape; // [2]
   */
  call(...inputs: Parameters<this["forward"]>): ReturnType<this["forward"]> {
    return scope(() => this.forward(...inputs)) as ReturnType<this["forward"]>;
  }

  /**
   * Every tensor of this module and its submodules, by its path of fields. They are the module's own, not copies.
   *
   * @example
   * Object.keys(new Linear(4, 2).stateDict()); // ["weight", "bias"]
   */
  stateDict(): StateDict {
    return Object.fromEntries(contentsOf(this).filter(([, part]) => part instanceof Tensor)) as StateDict;
  }

  /**
   * Copies values into the module's tensors, cast to their dtypes. Unless `strict` is false, the names must be exactly
   * those of `stateDict`. After an error, nothing has changed.
   *
   * @example
   * const layer = new Linear(1, 1);
   * layer.loadStateDict({ weight: tensor([[2]]), bias: tensor([1]) });
   * layer.call(tensor([10])); // [21]
   */
  loadStateDict(state: StateDict, options?: { strict?: boolean }): StateMismatch {
    return loadState(this.stateDict(), state, options);
  }

  /**
   * Every float tensor of this module and its submodules, once. An optimiser changes those with `requiresGrad` set.
   *
   * @example
   * new Linear(4, 2).parameters().length; // 2
   */
  parameters(): Tensor[] {
    return [...new Set(Object.values(this.stateDict()))].filter(({ dtype }) => isFloat(dtype));
  }

  /**
   * Moves its tensors to the GPU. They stay the same objects, and lose their gradients. Do it before training starts.
   *
   * @example
   * await initGpu();
   * new Linear(4, 2).toGpu().weight.device; // "gpu"
   */
  toGpu(): this {
    moveToGpu(Object.values(this.stateDict()));
    return this;
  }

  /**
   * Sets `training` on this module and its submodules.
   *
   * @example
   * new Dropout().eval().train().training; // true
   */
  train(training = true): this {
    for (const [, part] of contentsOf(this)) if (part instanceof Module) part.training = training;
    return this;
  }

  /**
   * `train(false)`. Gradients are still recorded, unless inside `noGrad`.
   *
   * @example
   * new Dropout().eval().training; // false
   */
  eval(): this {
    return this.train(false);
  }

  /**
   * Frees its tensors and their gradients.
   *
   * @example
   * const layer = new Linear(4, 2);
   * layer.dispose();
   * layer.weight.isDisposed; // true
   */
  dispose(): void {
    for (const tensor of Object.values(this.stateDict())) tensor.dispose();
  }

  /** @hidden */
  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** The tensors and modules in `root`, with their paths. A reference back to an owner is not followed. */
function contentsOf(root: Module): [string, Tensor | Module][] {
  const found: [string, Tensor | Module][] = [];
  const owners = new Set<unknown>();

  function visit(value: unknown, prefix: string): void {
    if (owners.has(value)) return;
    if (value instanceof Tensor || value instanceof Module) found.push([prefix.slice(0, -1), value]);
    const isWalked = value instanceof Module || isContainer(value);
    const fields = value instanceof Map ? value : isWalked ? Object.entries(value) : [];
    owners.add(value);
    for (const [name, field] of fields) visit(field, `${prefix}${String(name)}.`);
    owners.delete(value);
  }

  visit(root, "");
  return found;
}
