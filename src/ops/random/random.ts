import type { Shape } from "../../core/shape.js";
import type { Spec } from "../../core/storage.js";
import type { Op } from "../op.js";
import { bernoulliInto, uniformInto } from "./random.cpu.js";
import { bernoulliOnGpu, uniformOnGpu } from "./random.gpu.js";
import type { RandomStream } from "./threefry.js";

/** Uniform in [0, 1). The generator is counter-based, so any thread can compute any element. */
export const uniform: Op<Spec & RandomStream> = {
  name: "rand",
  infer: (_, { shape, dtype }) => [{ shape, dtype }],
  cpu: (_, [output], stream) => uniformInto(output, stream),
  gpu: (_, [output], stream) => uniformOnGpu(output, stream),
};

/** Bernoulli samples. The probability is rounded to 16 bits. */
export const bernoulli: Op<RandomStream & { shape: Shape; probability: number }> = {
  name: "chance",
  infer: (_, { shape }) => [{ shape, dtype: "bool" }],
  cpu: (_, [output], attrs) => bernoulliInto(output, attrs, attrs.probability),
  gpu: (_, [output], attrs) => bernoulliOnGpu(output, attrs, attrs.probability),
};
