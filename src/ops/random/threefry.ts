/** What both devices' generators share, so that a seed gives the same numbers on each. */
import type { DType } from "../../core/dtype.js";

/** Names one endless sequence of random numbers. */
export interface RandomStream {
  /** A whole number below 2^53. */
  readonly seed: number;
  /** Which of the seed's sequences. */
  readonly index: number;
}

/** Threefry-2x32 with 20 rounds (Salmon et al., 2011). It needs no multiplication, so it suits wasm and WGSL alike. */
export const ROUNDS = 20;
export const ROTATIONS = [13, 15, 26, 6, 17, 29, 16, 24];
export const KEY_PARITY = 0x1bd11bda;

/** As many random bits as the dtype holds exactly, so that rounding never gives 1. */
export const RANDOM_BITS: Partial<Record<DType, number>> = { float32: 24, float16: 11, bfloat16: 8 };

export const keyOf = ({ seed }: RandomStream): number[] => [seed % 2 ** 32, Math.floor(seed / 2 ** 32)];

/** A draw of 16 bits below this is a success. */
export const thresholdOf = (probability: number): number => Math.round(probability * 2 ** 16);
