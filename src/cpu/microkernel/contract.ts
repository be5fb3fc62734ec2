/**
 * The GEMM microkernel, with its loops over register tiles. It is the only code that has a native form:
 *
 *     sums[panel][row][lane] (+)= sum over k of rows[row][k] * panels[panel][k][lane]
 *
 * Unlike BLIS's, it reads A (`rows`) in place. B is packed in `panels`, so that each step of k is one cache line of
 * columns. C (`sums`) may have the same form, so that it can be the B of another call.
 *
 * In float16 the panels have half the size, and the sums are those of float32. It has only the native form, since wasm
 * is slow to widen them.
 *
 * For integers the layout is the same, with 32-bit words in place of float32, and the sums are float32. The first words
 * in depth are a header, and each later one holds two numbers `q` in int16, or four in int8.
 *
 * - In int16, a row or a column stands for `scale * q`, by the float in its first word. Their sum of products must fit
 *   int32. For Winograd's inner product (native/paired.h) every `q` is within ±16,383, and the second word is an int32:
 *   minus the dot products of words 0 to 3 with words 4 to 7, over each whole group of 12.
 * - In int8, a row stands for `scale * q + offset`, by its two floats. A column stands for `scale * q`, where no `q` is
 *   -128, and its second float is the sum of those values.
 */
import { DTYPES, type FloatType } from "../../core/dtype.js";
import { callHost } from "../wasm/assembler.js";
import { Int, type IntLike, type Pointer, VECTOR_BYTES } from "../wasm/index.js";

export type IntegerType = "int16" | "int8";
export type MicrokernelType = FloatType | "float16" | IntegerType;

export const MICROKERNEL_TYPES: readonly MicrokernelType[] = ["float32", "float64", "float16", "int16", "int8"];
/** A line is one step of k in a panel. */
export const LINE_BYTES = 64;
/** How many wasm vectors a line fills. */
export const LINE_VECTORS = LINE_BYTES / VECTOR_BYTES;
export const HEADER_WORDS = { int16: 2, int8: 2 } as const;
/** How far apart two paired words of int16 are. A group has three times as many. */
export const PAIR_DISTANCE = 4;
const VALUES_PER_WORD = { int16: 2, int8: 4 } as const;
/** `exp` is for a softmax: it flushes subnormal results to 0, and gives at most 2^127. */
export const ACTIVATION = { none: 0, gelu: 1, exp: 2, silu: 3, relu: 4 } as const;
/** Those that a layer may ask for. */
export const LAYER_ACTIVATIONS = ["gelu", "relu", "silu"] as const;
export type LayerActivation = (typeof LAYER_ACTIVATIONS)[number];

/** The calling convention: 32-bit addresses and counts in this order, as in native/addon.c. */
export const OPERANDS = [
  "rows",
  "rowStride",
  "rowCount",
  "panels",
  "columnCount",
  "depth",
  "sums",
  "sumPanelStride",
  "sumRowStride",
  "accumulate",
  "bias",
  "activation",
  "prefetch",
] as const;

export type Operands<Value> = Readonly<Record<(typeof OPERANDS)[number], Value>>;
export type MicrokernelFunction = (...operands: number[]) => void;

interface MicrokernelCall {
  /** The default is the dtype of `rows`. */
  readonly type?: MicrokernelType;
  readonly rows: Pointer;
  readonly rowStride: IntLike;
  readonly rowCount: IntLike;
  readonly panels: Pointer;
  /** The lanes of the last panel past this count may be computed or left alone. */
  readonly columnCount: IntLike;
  readonly depth: IntLike;
  readonly sums: Pointer;
  /** With this, `sums` is a matrix whose rows are so far apart, and not panels. */
  readonly sumRowStride?: IntLike;
  /** Whether to add to `sums` rather than replace them. */
  readonly accumulate: IntLike;
  /** The epilogue: a number to add to each column, unless its address is 0, and in float32 one of `ACTIVATION`. */
  readonly bias?: Int;
  readonly activation?: IntLike;
  /** The panels of the next call. They are never read, so any address will do. */
  readonly prefetch?: Int;
}

export const elementOf = (type: MicrokernelType): FloatType => (type === "float64" ? type : "float32");

/** The depth of a block of `length` integers. */
export const wordsOfBlock = (type: IntegerType, length: number): number =>
  HEADER_WORDS[type] + length / VALUES_PER_WORD[type];

/** How many columns one panel holds. */
export function panelWidth(type: MicrokernelType): number {
  return LINE_BYTES / DTYPES[elementOf(type)].bytes;
}

/** Calls the microkernel from a kernel. */
export function microkernel(call: MicrokernelCall): void {
  const { rows, type = rows.dtype as FloatType, rowCount, sumRowStride, bias = 0, activation = 0, prefetch = 0 } = call;
  const width = panelWidth(type);
  const operands: Operands<IntLike> = {
    ...call,
    sumPanelStride: sumRowStride ? width : Int.from(rowCount).mul(width),
    sumRowStride: sumRowStride || width,
    rows: rows.address,
    panels: call.panels.address,
    sums: call.sums.address,
    bias,
    activation,
    prefetch,
  };
  callHost(
    `${type}Microkernel`,
    OPERANDS.map((name) => Int.from(operands[name]).source),
  );
}

/** Adds a bias to the lines of one float32 panel and activates them, as a product of no depth does. */
export function epilogueAlone(sums: Pointer, rowCount: Int, bias: Pointer | undefined, activation: number): void {
  const noFactors = { rows: sums, rowStride: 0, panels: sums, depth: 0 };
  microkernel({
    ...noFactors,
    rowCount,
    columnCount: panelWidth("float32"),
    sums,
    accumulate: 1,
    bias: bias?.address,
    activation,
  });
}
