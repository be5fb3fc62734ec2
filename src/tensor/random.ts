import { isFloat } from "../core/dtype.js";
import { checkInteger, checkOptions, invalidArgument } from "../core/errors.js";
import { checkShape, type Shape } from "../core/shape.js";
import { type RandomStream, uniform } from "../ops/random/random.js";
import { CREATE_OPTIONS, type CreateOptions, created } from "./create.js";
import { apply, type Tensor } from "./tensor.js";

/**
 * A source of random tensors whose whole state is two numbers, so a run can be repeated or resumed exactly.
 *
 * @example
 * const generator = new Generator(7);
 * rand([3], { generator });
 */
export class Generator {
  constructor(
    readonly seed: number,
    /** How many tensors have been drawn. */
    public draws = 0,
  ) {
    checkInteger("The seed", seed, 0, Number.MAX_SAFE_INTEGER);
  }

  /** @internal */
  next(): RandomStream {
    return { seed: this.seed, index: this.draws++ };
  }
}

export interface RandomOptions extends CreateOptions {
  /** The same seed gives the same tensor. */
  seed?: number;
  /** Draws the next tensor from here. With neither this nor a seed, the thread's own generator is used. */
  generator?: Generator;
}

let ambient = new Generator(Math.floor(Math.random() * Number.MAX_SAFE_INTEGER));

/**
 * Restarts the generator that is used where none is given, as for a layer's first weights.
 *
 * @example
 * manualSeed(42);
 */
export function manualSeed(seed: number): void {
  ambient = new Generator(seed);
}

/**
 * Random numbers, uniform from 0 up to but not including 1.
 *
 * @example
 * rand([2, 3], { seed: 1 });
 */
export function rand(shape: Shape, options: RandomOptions = {}): Tensor {
  checkShape("rand", shape);
  checkOptions("rand", options, ["seed", "generator", ...CREATE_OPTIONS]);
  const generator = options.seed === undefined ? (options.generator ?? ambient) : new Generator(options.seed);
  return created("rand", options, (dtype) => {
    if (!isFloat(dtype)) throw invalidArgument("rand: the dtype", "a float type", dtype);
    return apply(uniform, [], { shape: [...shape], dtype, ...generator.next() })[0];
  });
}
