import type { Spec } from "../../core/storage.js";
import type { Op } from "../op.js";
import { uniformInto } from "./random.cpu.js";

/** Names one endless sequence of random numbers. */
export interface RandomStream {
  /** A whole number below 2^53. */
  readonly seed: number;
  /** Which of the seed's sequences. */
  readonly index: number;
}

/** Numbers from 0 up to 1. Each is a hash of the stream and its position, so any thread can compute any of them. */
export const uniform: Op<Spec & RandomStream> = {
  name: "rand",
  infer: (_, { shape, dtype }) => [{ shape, dtype }],
  cpu: (_, [output], { seed, index }) => uniformInto(output, seed, index),
};
