/**
 * The panel is the innermost part of every matrix product, and the only code that has a native form:
 *
 *     sums[strip][row][lane] (+)= sum over k of rows[row][k] * strips[strip][k][lane]
 *
 * `rows` is read where it lies, one number at a time, so weights are never packed. `strips` holds the other operand,
 * packed so that each step of k is one cache line of columns. `sums` has the same form, so it can feed another panel.
 */
import { DTYPES, type FloatType } from "../../core/dtype.js";
import type { Address } from "../heap.js";
import { callHost } from "../wasm/assembler.js";
import { Int, type IntLike, type Pointer, VECTOR_BYTES } from "../wasm/index.js";

export const STRIP_BYTES = 64;
/** How many wasm vectors one line of a strip fills. */
export const LINE_VECTORS = STRIP_BYTES / VECTOR_BYTES;

export type PanelFunction = (
  rows: Address,
  rowStride: number,
  rowCount: number,
  strips: Address,
  columnCount: number,
  depth: number,
  sums: Address,
  accumulate: number,
) => void;

export interface Addon {
  readonly instructionSet: string;
  /** The panels for the heap whose first byte `heapStart` views. That byte never moves. */
  bind(heapStart: Uint8Array): Record<FloatType, PanelFunction>;
}

interface PanelCall {
  readonly rows: Pointer;
  readonly rowStride: IntLike;
  readonly rowCount: IntLike;
  readonly strips: Pointer;
  /** The lanes of the last strip past this count may be computed or left alone. */
  readonly columnCount: IntLike;
  readonly depth: IntLike;
  readonly sums: Pointer;
  /** Whether to add to `sums` rather than replace them. */
  readonly accumulate: IntLike;
}

/** How many columns one strip holds. */
export function stripWidth(type: FloatType): number {
  return STRIP_BYTES / DTYPES[type].bytes;
}

/** Calls the panel from a kernel. */
export function panel({ rows, rowStride, rowCount, strips, columnCount, depth, sums, accumulate }: PanelCall): void {
  const operands = [rows.address, rowStride, rowCount, strips.address, columnCount, depth, sums.address, accumulate];
  callHost(
    `${rows.dtype}Panel`,
    operands.map((operand) => Int.from(operand).source),
  );
}
