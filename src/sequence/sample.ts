import { checkInteger, checkOptions } from "../core/checks.js";
import { invalidArgument, OssicleError } from "../core/errors.js";
import { formatShape, product, shapeError } from "../core/shape.js";
import { tensor } from "../tensor/create.js";
import { checkOnCpu } from "../tensor/dispatch.js";
import { checkTensors } from "../tensor/handle.js";
import { inWorkingFloat } from "../tensor/operands.js";
import { type RandomOptions, rand } from "../tensor/random.js";
import { scope } from "../tensor/scope.js";
import { Tensor } from "../tensor/tensor.js";
import { keepLikeliest } from "./top-k.js";

/** How classes are drawn from logits. The steps apply in this order. */
export interface SamplingOptions extends Pick<RandomOptions, "seed" | "generator"> {
  /** Divides the logits. 0 takes the likeliest class. The default is 1. */
  temperature?: number;
  /** Keeps this many of the likeliest classes. */
  topK?: number;
  /** Nucleus sampling: keeps the fewest of the likeliest classes that have this share of the probability. */
  topP?: number;
}

/** The options of `sample`. */
export interface SampleOptions extends SamplingOptions {
  /** The random numbers to use, from 0 up to 1, one for each row. */
  uniforms?: Tensor | ArrayLike<number>;
}

export const SAMPLING_OPTIONS = ["temperature", "topK", "topP", "seed", "generator"];

/**
 * Draws a class from each row of `[..., classes]`, as int32: the first whose cumulative probability exceeds a uniform
 * random number. A class of probability 0 is never drawn.
 *
 * @example
 * sample(tensor([[0, 0], [0, 0]]), { uniforms: [0.2, 0.7] }); // [0, 1]
 */
export function sample(logits: Tensor, options: SampleOptions = {}): Tensor {
  checkOptions("sample", options, [...SAMPLING_OPTIONS, "uniforms"]);
  checkTensors("sample", [logits]);
  checkOnCpu("sample", logits);
  checkSampling("sample", options);
  const [rows, classes] = [logits.shape.slice(0, -1), logits.shape.at(-1)];
  if (!classes) throw shapeError("sample", `expected shape [..., classes], but got ${formatShape(logits.shape)}`);
  const { temperature = 1, topK = classes, topP = 1 } = options;
  const uniforms = temperature === 0 && options.uniforms === undefined ? [] : uniformsFor(product(rows), options);
  if (temperature === 0 || topK === 1) return firstMaxima(logits);

  const weights = scope(() => probabilitiesOf(logits, temperature));
  const drawn = Int32Array.from(uniforms, (uniform, index) => {
    const row = weights.subarray(index * classes, (index + 1) * classes);
    if (Number.isNaN(row[0])) throw brokenRow(index);
    if (topK < classes) keepLikeliest(row, { count: topK });
    if (topP < 1) keepLikeliest(row, { mass: topP });
    return pick(row, uniform);
  });
  return tensor(drawn, { shape: rows });
}

export function checkSampling(operation: string, { temperature = 1, topK = 1, topP = 1 }: SamplingOptions): void {
  if (!(Number.isFinite(temperature) && temperature >= 0))
    throw invalidArgument(`${operation}: temperature`, "a number of at least 0", temperature);
  if (!(Number.isFinite(topP) && topP > 0 && topP <= 1))
    throw invalidArgument(`${operation}: topP`, "above 0 and at most 1", topP);
  checkInteger(`${operation}: topK`, topK, 1);
}

const brokenRow = (row: number): OssicleError =>
  new OssicleError("INVALID_ARGUMENT", `sample: row ${row} holds NaN, or has no finite maximum.`);

function firstMaxima(logits: Tensor): Tensor {
  const broken = scope(() => logits.detach().max(-1).data()).findIndex((max) => !Number.isFinite(max));
  if (broken >= 0) throw brokenRow(broken);
  return logits.argmax(-1);
}

function probabilitiesOf(logits: Tensor, temperature: number): Float32Array {
  const scores = inWorkingFloat(logits);
  if (temperature === 1) return scores.softmax(-1).cast("float32").data() as Float32Array;
  // The maximum is subtracted first, so that a small temperature cannot overflow.
  const below = scores.sub(scores.max(-1, { keepDims: true }));
  // Kept within float32, where 0 / 0 and Infinity / Infinity would be NaN.
  const scaled = below.div(Math.min(Math.max(temperature, 1e-37), 1e37));
  return scaled.softmax(-1).cast("float32").data() as Float32Array;
}

function uniformsFor(count: number, { uniforms, seed, generator }: SampleOptions): ArrayLike<number> {
  if (uniforms === undefined) return scope(() => rand([count], { seed, generator, dtype: "float64" }).data());
  if (seed !== undefined || generator !== undefined)
    throw new OssicleError("INVALID_ARGUMENT", "sample takes uniforms or a seed, not both.");
  const values = uniforms instanceof Tensor ? uniforms.data() : typeof uniforms === "number" ? [uniforms] : uniforms;
  if (values?.length === count && Array.from(values).every((value) => value >= 0 && value < 1)) return values;
  throw invalidArgument("sample: uniforms", `one number from 0 up to 1 for each of ${count} rows`, uniforms);
}

/** Inverse CDF. Both sums add the same terms in the same order, so the second always passes `wanted`. */
function pick(weights: Float32Array, uniform: number): number {
  let total = 0;
  for (let index = 0; index < weights.length; index++) total += weights[index];
  const wanted = uniform * total;
  let index = 0;
  for (let sum = weights[0]; sum <= wanted && sum < total; ) sum += weights[++index];
  return index;
}
