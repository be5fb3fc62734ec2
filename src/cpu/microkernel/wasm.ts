import type { FloatType } from "../../core/dtype.js";
import { Formula } from "../../core/formula.js";
import { assemble, intConstant } from "../wasm/assembler.js";
import { simdDialect } from "../wasm/dialect.js";
import {
  convert,
  Int,
  LANES,
  Pointer,
  quickExp,
  range,
  repeat,
  unrolled,
  Vector,
  variable,
  when,
} from "../wasm/index.js";
import {
  ACTIVATION,
  elementOf,
  HEADER_WORDS,
  LAYER_ACTIVATIONS,
  LINE_VECTORS,
  type MicrokernelFunction,
  type MicrokernelType,
  OPERANDS,
  type Operands,
  panelWidth,
} from "./contract.js";

/** V8 has 14 vector registers on x86, and spills the sums of any larger tile. */
const TILE_ROWS = 2;

/** From the starts of a tile's rows and of its panel, to `[row][vector]` of sums. */
type Multiply = (rows: readonly Pointer[], panel: Pointer, depth: Int) => Vector[][];

/** The microkernel in wasm SIMD. */
export function wasmMicrokernel(type: MicrokernelType, memory: WebAssembly.Memory): MicrokernelFunction {
  const [element, width] = [elementOf(type), panelWidth(type)];
  const multiply = INNER_PRODUCTS[type];
  if (!multiply) throw new RangeError(`wasm has no ${type} microkernel`);
  const bytes = assemble(OPERANDS.length, (sources) => {
    const operands = Object.fromEntries(
      OPERANDS.map((name, index) => [name, new Int(sources[index])]),
    ) as Operands<Int>;
    const { rows, rowStride, rowCount, panels, columnCount, depth } = operands;
    const { sums, sumPanelStride, sumRowStride, accumulate, bias, activation } = operands;

    const tilesOfRows = (first: Int, height: number): void =>
      repeat(columnCount.ceilDiv(width), (panel) => {
        const starts = unrolled(height, (row) => new Pointer(element, rows).at(first.add(row), rowStride));
        const accumulators = multiply(starts, new Pointer(element, panels).at(panel.mul(width), depth), depth);
        accumulators.forEach((rowSums, row) => {
          const targets = vectorsOf(
            new Pointer(element, sums).at(panel, sumPanelStride).at(first.add(row), sumRowStride),
          );
          when(
            accumulate,
            () => targets.forEach((pointer, vector) => void pointer.store(rowSums[vector].add(pointer.load()))),
            () => targets.forEach((pointer, vector) => void pointer.store(rowSums[vector])),
          );
          const update = (change: (sum: Vector, vector: number) => Vector): void => {
            const results = targets.map((pointer, vector) => change(pointer.load(), vector));
            for (const [vector, pointer] of targets.entries()) pointer.store(results[vector]);
          };
          const biases = vectorsOf(new Pointer(element, bias).at(panel, width));
          when(bias, () => update((sum, vector) => sum.add(biases[vector].load())));
          if (element !== "float32") return;
          for (const name of LAYER_ACTIVATIONS) {
            when(activation.eq(ACTIVATION[name]), () =>
              update((sum) => Formula.of(name, 1).evaluate(simdDialect(element), () => sum, [])),
            );
          }
          when(activation.eq(ACTIVATION.exp), () => update((sum) => quickExp(sum.atMost(127 * Math.LN2))));
        });
      });

    const wholeRows = rowCount.sub(rowCount.rem(TILE_ROWS));
    range(0, wholeRows, TILE_ROWS, (row) => tilesOfRows(row, TILE_ROWS));
    range(wholeRows, rowCount, 1, (row) => tilesOfRows(row, 1));
  });
  return new WebAssembly.Instance(new WebAssembly.Module(bytes), { host: { memory } }).exports
    .run as MicrokernelFunction;
}

const vectorsOf = (line: Pointer): Pointer[] =>
  unrolled(LINE_VECTORS, (vector) => line.at(vector * LANES[line.dtype as FloatType]));

const multiplyFloats: Multiply = (rows, panel, depth) => {
  const type = panel.dtype as FloatType;
  const accumulators = rows.map(() => unrolled(LINE_VECTORS, () => variable(Vector.splat(type, 0))));
  repeat(depth, (k) => {
    const columns = vectorsOf(panel.at(k, panelWidth(type))).map((pointer) => pointer.load());
    accumulators.forEach((rowSums, row) => {
      const factor = rows[row].at(k).splat();
      for (const [vector, total] of rowSums.entries()) total.set(total.add(factor.mul(columns[vector])));
    });
  });
  return accumulators;
};

const multiplyInt16: Multiply = (rows, panel, depth) => {
  const accumulators = rows.map(() => unrolled(LINE_VECTORS, () => variable(Vector.splat("int32", 0))));
  range(HEADER_WORDS.int16, depth, 1, (k) => {
    const factors = rows.map((row) => row.at(k).splat());
    vectorsOf(panel.at(k, panelWidth("int16"))).forEach((pointer, vector) => {
      const pairs = pointer.loadBits();
      for (const [row, rowSums] of accumulators.entries())
        rowSums[vector].set(rowSums[vector].add(pairs.apply("i32x4.dot_i16x8_s", factors[row].source)));
    });
  });
  return accumulators.map((rowSums, row) =>
    vectorsOf(panel).map((header, vector) => scaled(rowSums[vector], rows[row], header)),
  );
};

/** Sums of integers times the first float of their row's header, and of their columns'. */
const scaled = (sums: Vector, row: Pointer, columns: Pointer): Vector =>
  convert(sums, "float32").mul(row.splat()).mul(columns.load());

/** wasm multiplies only pairs of 16-bit numbers, so each word is taken as its even bytes and its odd ones. */
const multiplyInt8: Multiply = (rows, panel, depth) => {
  const width = panelWidth("int8");
  const accumulators = rows.map(() => unrolled(LINE_VECTORS, () => variable(Vector.splat("int32", 0))));
  const oddBytes = (words: Vector): Vector => words.bitsAs("int32").apply("i16x8.shr_s", intConstant(8));
  const pairsOf = (words: Vector): Vector[] => [oddBytes(words.shiftLeft(8)), oddBytes(words)];
  range(HEADER_WORDS.int8, depth, 1, (k) => {
    const factors = rows.map((row) => pairsOf(row.at(k).splat()));
    vectorsOf(panel.at(k, width)).forEach((pointer, vector) => {
      for (const [half, pairs] of pairsOf(pointer.load()).entries()) {
        accumulators.forEach(
          (rowSums, row) =>
            void rowSums[vector].set(rowSums[vector].add(pairs.apply("i32x4.dot_i16x8_s", factors[row][half].source))),
        );
      }
    });
  });
  return accumulators.map((rowSums, row) =>
    vectorsOf(panel).map((header, vector) =>
      scaled(rowSums[vector], rows[row], header).add(rows[row].at(1).splat().mul(header.at(width).load())),
    ),
  );
};

const INNER_PRODUCTS: Readonly<Record<MicrokernelType, Multiply | undefined>> = {
  float32: multiplyFloats,
  float64: multiplyFloats,
  float16: undefined,
  int16: multiplyInt16,
  int8: multiplyInt8,
};
