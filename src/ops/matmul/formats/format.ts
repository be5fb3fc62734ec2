/** What a way of storing packed weights must say. Each is a file here, and a row of `WEIGHT_FORMATS`. */
import type { View } from "../../../core/view.js";
import type { MicrokernelType } from "../../../cpu/microkernel/contract.js";

/** Of one layer's weights. A matrix has one tap. */
export interface WeightShape {
  readonly outputs: number;
  readonly channels: number;
  readonly taps: number;
}

/** A format as it applies to weights of one shape. */
export interface WeightFormat {
  readonly microkernel: MicrokernelType;
  /** Of the packed panels. Formats of integers count 32-bit words. */
  readonly dtype: "float32" | "float16";
  /** K, and the part of it that one call of the microkernel takes, in elements of `dtype`. */
  readonly depth: number;
  readonly blockDepth: number;
  /** How many weights that part holds. */
  readonly blockLength: number;
  /** Whether the panels hold the weights as plain floats, which other kernels can compute with. */
  readonly isFloat: boolean;
  /** Gives false if the format cannot hold these values. */
  pack(job: PackJob): boolean;
  /** Float32 activations with a dense last axis, as the microkernel takes them. */
  prepareInput(x: View): View;
  /** Writes one output's weights as float32. `gather` copies its `depth` elements out of the panels. */
  readRow(target: View, gather: (row: View) => void): void;
}

/** Some outputs of one group. */
export interface PackJob {
  /** `[outputs, taps * channels]` of float32, row-major. */
  readonly weights: View;
  /** `[block][panel][blockDepth][lane]`, with `columns` lanes in each block. */
  readonly panels: View;
  readonly columns: number;
  /** Where the first output goes. It starts a panel. */
  readonly firstColumn: number;
}
