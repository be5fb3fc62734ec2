import { checkInteger, checkOptions } from "../core/checks.js";
import { DTYPES, type DType, isFloat } from "../core/dtype.js";
import { invalidArgument } from "../core/errors.js";
import { checkShape, type Shape } from "../core/shape.js";
import { bernoulli, uniform } from "../ops/random/random.js";
import type { RandomStream } from "../ops/random/threefry.js";
import { fuse } from "./combine.js";
import { CREATE_OPTIONS, type CreateOptions, createTensor } from "./create.js";
import { apply, type Tensor } from "./tensor.js";

/**
 * A counter-based random generator (Threefry). Its state is two numbers, so a run can be repeated or resumed exactly.
 *
 * @example
 * const generator = new Generator(7);
 * rand([3], { generator }).equal(rand([3], { generator })); // false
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

/** Where random numbers come from. */
export interface RandomOptions extends CreateOptions {
  /** The same seed gives the same tensor. */
  seed?: number;
  /** Draws the next tensor from here. With neither this nor a seed, the thread's own generator is used. */
  generator?: Generator;
}

let defaultGenerator = new Generator(Math.floor(Math.random() * Number.MAX_SAFE_INTEGER));

/**
 * Seeds the default generator, which is used where none is given, as for a layer's initial weights.
 *
 * @example
 * manualSeed(42);
 * rand([3]).equal(rand([3], { seed: 42 })); // true
 */
export function manualSeed(seed: number): void {
  defaultGenerator = new Generator(seed);
}

/**
 * Random numbers, uniform from 0 up to but not including 1.
 *
 * @example
 * rand([1000], { seed: 1 }).max().lt(1); // 1
 */
export function rand(shape: Shape, options: RandomOptions = {}): Tensor {
  return randomTensor(
    "rand",
    shape,
    options,
    (dtype, stream) => apply(uniform, [], { shape: [...shape], dtype, ...stream }, options.device)[0],
  );
}

/** The Box-Muller transform, on `1 - a` so that the logarithm is finite. */
const toNormal = fuse((a, b) =>
  a
    .neg()
    .add(1)
    .log()
    .mul(-2)
    .sqrt()
    .mul(b.mul(2 * Math.PI).cos()),
);

/**
 * Random numbers, normal with mean 0 and variance 1.
 *
 * @example
 * randn([2, 3], { seed: 1 }).shape; // [2, 3]
 */
export function randn(shape: Shape, options: RandomOptions = {}): Tensor {
  return randomTensor("randn", shape, options, (dtype, stream) => {
    const [pairs] = apply(
      uniform,
      [],
      { shape: [2, ...shape], dtype: DTYPES[dtype].computesIn, ...stream },
      options.device,
    );
    return toNormal(pairs.slice(0), pairs.slice(1)).cast(dtype);
  });
}

/** A bool tensor of the same shape and device, each element of which is true with a probability. */
export function randomMask({ shape, device }: Tensor, probability: number, generator = defaultGenerator): Tensor {
  return apply(bernoulli, [], { shape, probability, ...generator.next() }, device)[0];
}

function randomTensor(
  operation: string,
  shape: Shape,
  options: RandomOptions,
  make: (dtype: DType, stream: RandomStream) => Tensor,
): Tensor {
  checkShape(operation, shape);
  checkOptions(operation, options, ["seed", "generator", ...CREATE_OPTIONS]);
  const generator = options.seed === undefined ? (options.generator ?? defaultGenerator) : new Generator(options.seed);
  return createTensor(operation, options, (dtype) => {
    if (!isFloat(dtype)) throw invalidArgument(`${operation}: the dtype`, "a float type", dtype);
    return make(dtype, generator.next());
  });
}
