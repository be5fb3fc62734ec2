/**
 * The panel is the innermost part of every matrix product, and the only code that has a native form:
 *
 *     sums[strip][row][lane] (+)= sum over k of rows[row][k] * strips[strip][k][lane]
 *
 * `rows` is read where it lies, one number at a time. `strips` holds the other operand, packed so that each step of k
 * is one cache line of columns. `sums` may have the same form, so that it can feed another panel.
 *
 * The float16 panel is the float32 one with strips of half the size, and gives the same sums. It has only the native
 * form, since wasm is slow to widen them.
 *
 * The int8 panel has the same layout, with words in place of float32. The first `INT8_HEADER` words in depth are
 * floats, and each later one holds four numbers `q`. A row stands for `first * q + second`. A column stands for
 * `first * q`, where no `q` is -128, and its second word is the sum of those values. The sums are float32.
 */
import { DTYPES, type FloatType } from "../../core/dtype.js";
import type { Address } from "../heap.js";
import { callHost } from "../wasm/assembler.js";
import { Int, type IntLike, type Pointer, VECTOR_BYTES } from "../wasm/index.js";

export type PanelType = FloatType | "float16" | "int8";

export const PANEL_TYPES: readonly PanelType[] = ["float32", "float64", "float16", "int8"];
export const STRIP_BYTES = 64;
/** How many wasm vectors one line of a strip fills. */
export const LINE_VECTORS = STRIP_BYTES / VECTOR_BYTES;
export const INT8_HEADER = 2;
export const ACTIVATION = { none: 0, gelu: 1, expOfNegative: 2 } as const;

export type PanelFunction = (
  rows: Address,
  rowStride: number,
  rowCount: number,
  strips: Address,
  columnCount: number,
  depth: number,
  sums: Address,
  sumStripStride: number,
  sumRowStride: number,
  accumulate: number,
  bias: Address,
  activation: number,
  upcoming: Address,
) => void;

export interface Addon {
  /**
   * The panels that this processor can run, best first, under names such as `avx2_float32`. They work on the heap whose
   * first byte `heapStart` views. That byte never moves.
   */
  bind(heapStart: Uint8Array): Record<string, PanelFunction>;
}

interface PanelCall {
  /** The default is the dtype of `rows`. */
  readonly type?: PanelType;
  readonly rows: Pointer;
  readonly rowStride: IntLike;
  readonly rowCount: IntLike;
  readonly strips: Pointer;
  /** The lanes of the last strip past this count may be computed or left alone. */
  readonly columnCount: IntLike;
  readonly depth: IntLike;
  readonly sums: Pointer;
  /** With this, `sums` is a matrix whose rows are so far apart, and not strips. */
  readonly sumRowStride?: IntLike;
  /** Whether to add to `sums` rather than replace them. */
  readonly accumulate: IntLike;
  /**
   * The last step: a number to add to each column, unless its address is 0, and then, in float32, one of `ACTIVATION`.
   */
  readonly bias?: Int;
  readonly activation?: IntLike;
  /** The strips of the next call, to fetch from main memory meanwhile. They are never read, so any address will do. */
  readonly upcoming?: Int;
}

export const elementOf = (type: PanelType): FloatType => (type === "float64" ? type : "float32");

/** How many columns one strip holds. */
export function stripWidth(type: PanelType): number {
  return STRIP_BYTES / DTYPES[elementOf(type)].bytes;
}

/** Calls the panel from a kernel. */
export function panel(call: PanelCall): void {
  const { rows, type = rows.dtype as FloatType, rowStride, rowCount, strips, columnCount, depth, sums } = call;
  const width = stripWidth(type);
  const sumStrides = call.sumRowStride ? [width, call.sumRowStride] : [Int.from(rowCount).mul(width), width];
  const factors = [rows.address, rowStride, rowCount, strips.address, columnCount, depth];
  callHost(
    `${type}Panel`,
    [
      ...factors,
      sums.address,
      ...sumStrides,
      call.accumulate,
      call.bias ?? 0,
      call.activation ?? 0,
      call.upcoming ?? 0,
    ].map((each) => Int.from(each).source),
  );
}

/** Adds a bias to the lines of one float32 strip and activates them, as a product of no depth does. */
export function lastStepAlone(sums: Pointer, rowCount: Int, bias: Pointer, activation: number): void {
  const noFactors = { rows: sums, rowStride: 0, strips: sums, depth: 0 };
  panel({
    ...noFactors,
    rowCount,
    columnCount: stripWidth("float32"),
    sums,
    accumulate: 1,
    bias: bias.address,
    activation,
  });
}
