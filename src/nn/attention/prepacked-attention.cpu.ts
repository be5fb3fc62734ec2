/**
 * Attention to keys and values that are prepacked as weights are. A step of decoding has too few queries to fill the
 * lanes of FlashAttention, so here they are the rows of both products, and a task holds all of their scores.
 */
import { ceilDiv, product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Grid, grid, scratch } from "../../cpu/arguments.js";
import { type Arguments, kernel, named } from "../../cpu/kernel.js";
import { type MicrokernelType, microkernel } from "../../cpu/microkernel/contract.js";
import { eachBlock, type Int, mapRow, type Pointer, repeat, unravel } from "../../cpu/wasm/index.js";
import { evenBlock, ROW_STEP } from "../../ops/matmul/cpu/blocking.js";
import { quantizeInt16 } from "../../ops/matmul/formats/int16.js";
import type { PackedWeights } from "../../ops/matmul/packed-weights.js";
import { softmaxStats } from "../../ops/softmax/softmax.cpu.js";

const MAX_QUERIES_PER_TASK = 2 * ROW_STEP;

/** The keys or the values of every head, with scratch for the product. */
interface Factor {
  type: MicrokernelType;
  panels: Grid;
  columns: Int;
  depth: Int;
  blockDepth: Int;
  /** How many numbers a block holds. */
  blockLength: Int;
  sums: Pointer;
  quantized: Pointer | undefined;
}

interface Parameters {
  /** Both `[heads, queries, width]`. */
  query: Grid;
  output: Grid;
  /** `[queries, keys]`. */
  mask: Grid | undefined;
  key: Factor;
  value: Factor;
  /** Heads, and blocks of queries. */
  tasks: Int[];
  queryCount: Int;
  queriesPerTask: Int;
  keyCount: Int;
  valueWidth: Int;
  totals: Pointer;
}

const attentionKernel = kernel<Parameters>((parameters, task) => {
  const { query, output, mask, key, value, tasks, queryCount, queriesPerTask, keyCount, valueWidth, totals } =
    parameters;
  const [head, block] = unravel(task, tasks);
  const first = block.mul(queriesPerTask);
  const count = queryCount.sub(first).min(queriesPerTask);

  multiply(key, head, query.at(head, first), query.strides[1] as Int, count);
  repeat(count, (row) => {
    const scores = key.sums.at(row, key.columns);
    const biases = mask?.row(first.add(row));
    if (biases) mapRow("float32", keyCount, scores, (lanes) => lanes.load(scores).add(lanes.load(biases)));
    totals.at(row).storeLane(softmaxStats("float32", { start: scores, stride: 1 }, keyCount, scores).total);
  });
  multiply(value, head, key.sums, key.columns, count);
  repeat(count, (row) => {
    const [sums, total] = [value.sums.at(row, value.columns), totals.at(row).splat()];
    mapRow("float32", valueWidth, output.row(head, first.add(row)), (lanes) => lanes.load(sums).div(total));
  });
});

function multiply(factor: Factor, head: Int, rows: Pointer, rowStride: Int, rowCount: Int): void {
  const { type, panels, columns, depth, blockDepth, blockLength, sums, quantized } = factor;
  eachBlock(depth, blockDepth, (start, length) => {
    const source = rows.at(start.div(blockDepth), blockLength);
    if (quantized)
      repeat(rowCount, (row) => quantizeInt16(quantized.at(row, blockDepth), source.at(row, rowStride), blockLength));
    const block = panels.at(head).at(start, columns);
    microkernel({
      type,
      rows: quantized ?? source,
      rowStride: quantized ? blockDepth : rowStride,
      rowCount,
      panels: block,
      columnCount: columns,
      depth: length,
      sums,
      sumRowStride: columns,
      accumulate: start.gt(0),
      prefetch: block.at(length, columns).address,
    });
  });
}

/** The weights are in floats or in int16. The query has a dense last axis. */
export function attendToPrepacked(
  output: View,
  query: View,
  [key, value]: readonly PackedWeights[],
  keyCount: number,
  mask: View | undefined,
): void {
  const [heads, queryCount, valueWidth] = output.layout.shape;
  const queriesPerTask = Math.min(queryCount, evenBlock(queryCount, MAX_QUERIES_PER_TASK, ROW_STEP));
  const tasks = [heads, ceilDiv(queryCount, queriesPerTask)];
  const factorOf = ({ format, panels, columns }: PackedWeights): Arguments<Factor> => ({
    type: format.microkernel,
    panels: grid(panels, 0),
    columns,
    depth: format.depth,
    blockDepth: format.blockDepth,
    blockLength: format.blockLength,
    sums: scratch("float32", queriesPerTask * columns),
    quantized: format.isFloat ? undefined : scratch("float32", queriesPerTask * format.blockDepth),
  });
  attentionKernel(
    {
      query: grid(query),
      output: grid(output),
      mask: mask && grid(mask),
      key: named(factorOf(key)),
      value: named(factorOf(value)),
      tasks,
      queryCount,
      queriesPerTask,
      keyCount,
      valueWidth,
      totals: scratch("float32", queriesPerTask),
    },
    { tasks: product(tasks), work: heads * keyCount * (valueWidth + 8 * queryCount) },
  );
}
