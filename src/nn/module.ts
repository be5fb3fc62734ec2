import { isContainer, scope } from "../tensor/scope.js";
import { Tensor } from "../tensor/tensor.js";

/**
 * A layer or a model. Write `forward`, and use `call`. Tensors and modules in its fields, also within arrays and plain
 * objects, are its parameters and parts.
 *
 * @example
 * class Block extends Module {
 *   readonly dense = new Linear(16, 16);
 *   forward(x: Tensor): Tensor {
 *     return this.dense.call(x).gelu().add(x);
 *   }
 * }
 */
export abstract class Module implements Disposable {
  abstract forward(...inputs: never[]): unknown;

  /** Runs `forward` in a scope, so that only its result stays in memory. */
  call(...inputs: Parameters<this["forward"]>): ReturnType<this["forward"]> {
    return scope(() => this.forward(...inputs)) as ReturnType<this["forward"]>;
  }

  /** Every tensor of this module and its parts, by its path of fields. They are the module's own, not copies. */
  stateDict(): Record<string, Tensor> {
    return Object.fromEntries(tensorsIn(this, []));
  }

  /** Every tensor of this module and its parts, once. */
  parameters(): Tensor[] {
    return [...new Set(Object.values(this.stateDict()))];
  }

  /** Frees the parameters and their gradients. */
  dispose(): void {
    for (const parameter of this.parameters()) parameter.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** A module, or anything else that is called with one tensor and gives a new one. */
export interface Stage {
  call(x: Tensor): Tensor;
}

/** Calls each stage on the result of the one before, and frees that result as soon as it has been used. */
export function inSequence(stages: readonly Stage[], input: Tensor): Tensor {
  return scope(() =>
    stages.reduce((x, stage) => {
      const result = stage.call(x);
      if (x !== input && x !== result) x.dispose();
      return result;
    }, input),
  );
}

function* tensorsIn(value: unknown, path: readonly string[]): Generator<[string, Tensor]> {
  if (value instanceof Tensor) yield [path.join("."), value];
  if (!(value instanceof Module || isContainer(value))) return;
  for (const [name, field] of Object.entries(value)) yield* tensorsIn(field, [...path, name]);
}
