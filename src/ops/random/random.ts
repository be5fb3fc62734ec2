import type { Shape } from "../../core/shape.js";
import type { Spec } from "../../core/storage.js";
import type { Op } from "../op.js";
import { chanceInto, uniformInto } from "./random.cpu.js";
import { chanceOnGpu, uniformOnGpu } from "./random.gpu.js";
import type { RandomStream } from "./threefry.js";

/** Numbers from 0 up to 1. Each is a hash of the stream and its position, so any thread can compute any of them. */
export const uniform: Op<Spec & RandomStream> = {
  name: "rand",
  infer: (_, { shape, dtype }) => [{ shape, dtype }],
  cpu: (_, [output], stream) => uniformInto(output, stream),
  gpu: (_, [output], stream) => uniformOnGpu(output, stream),
};

/** Truth values that hold with a probability, which is rounded to 16 bits. */
export const chance: Op<RandomStream & { shape: Shape; probability: number }> = {
  name: "chance",
  infer: (_, { shape }) => [{ shape, dtype: "bool" }],
  cpu: (_, [output], attrs) => chanceInto(output, attrs, attrs.probability),
  gpu: (_, [output], attrs) => chanceOnGpu(output, attrs, attrs.probability),
};
