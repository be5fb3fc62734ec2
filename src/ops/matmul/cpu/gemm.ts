/** GEMM on ordinary tensors: cache blocking, packing, threads and the epilogue around the microkernel. */

import { DTYPES, type FloatType, workingFloat } from "../../../core/dtype.js";
import { IDENTITY } from "../../../core/formula.js";
import { ceilDiv, product } from "../../../core/shape.js";
import { transposed } from "../../../core/view.js";
import { type Grid, grid, scratch, type VectorFunction, vectorised } from "../../../cpu/arguments.js";
import { blockOfTask } from "../../../cpu/blocks.js";
import { kernel } from "../../../cpu/kernel.js";
import { microkernel, panelWidth } from "../../../cpu/microkernel/contract.js";
import { temporary } from "../../../cpu/storage.js";
import { eachBlock, type Int, type Pointer } from "../../../cpu/wasm/index.js";
import { mapBlock } from "../../map/map.cpu.js";
import { fill, mapInto, temporaryCopy } from "../../map/write.js";
import type { Product } from "../product.js";
import { evenBlock, rowsPerTask, WORK_PER_PRODUCT } from "./blocking.js";
import { gemv, MAX_GEMV_COLUMNS } from "./gemv.js";
import { pack, packWindows, unpack } from "./panels.js";

// A task's panels and sums should stay in L2, and a few rows of one block in L1.
const PANELS_PER_TASK = 4;
const DEPTH_BLOCK_BYTES = 2048;
/** Columns are packed once for each task, which fewer rows would not amortise. */
const ROWS_PER_TASK = { min: 96, max: 768 };

const gemmKernel = kernel<{
  type: FloatType;
  rows: Grid;
  columns: Grid;
  output: Grid;
  extras: Grid[];
  epilogue: VectorFunction | undefined;
  /** The batch axes, then the blocks of rows and of columns. */
  tasks: Int[];
  plane: Int[];
  block: Int[];
  channels: Int;
  channelsPerBlock: Int;
  taps: Int | undefined;
  panels: Pointer;
  sums: Pointer;
}>((parameters, task) => {
  const { type, rows, columns, output, extras, epilogue, tasks, plane, block, taps, panels, sums } = parameters;
  const { outer: batch, corner, extent, blockOf } = blockOfTask(task, tasks, plane, block);
  const [[firstRow, firstColumn], [rowCount, columnCount]] = [corner, extent];

  eachBlock(parameters.channels, parameters.channelsPerBlock, (channel, channels) => {
    const source = columns.sub(...batch).from(firstColumn, channel);
    if (taps) packWindows(panels, source, [columnCount, channels, taps]);
    else pack(panels, source, [columnCount, channels]);
    microkernel({
      rows: rows.at(...batch, firstRow).at(channel.mul(taps ?? 1)),
      rowStride: rows.strides[batch.length],
      rowCount,
      panels,
      columnCount,
      depth: channels.mul(taps ?? 1),
      sums,
      accumulate: channel.gt(0),
    });
  });

  const blocks = [output, ...extras].map(blockOf);
  unpack(blocks[0], sums, extent);
  if (!epilogue) return;
  const isDense = blocks[0].strides[1] === 1;
  const operands = isDense ? blocks : blocks.map((array) => array.transposed());
  mapBlock(type, operands[0], operands, isDense ? extent : extent.toReversed(), epilogue);
});

export function gemm(job: Product): void {
  const { rows, columns, output, epilogue, extras } = job;
  const type = workingFloat(output.dtype);
  const { shape } = output.layout;
  const depth = rows.layout.shape[shape.length - 1];
  if (depth === 0) {
    fill(output, 0);
    if (epilogue) mapInto(output, [output, ...extras], epilogue);
  } else if (output.dtype !== type) {
    const sums = transposed(temporary(type, transposed(output).layout.shape));
    gemm({ rows: temporaryCopy(rows, type), columns: temporaryCopy(columns, type), output: sums, extras: [] });
    mapInto(output, [sums, ...extras], epilogue ?? IDENTITY);
  } else {
    const isDense = depth === 1 || rows.layout.strides[shape.length - 1] === 1;
    const isNarrow = shape[shape.length - 1] <= MAX_GEMV_COLUMNS && columns.layout.shape.length === shape.length;
    if (isNarrow) gemv(type, job);
    else launch(type, isDense ? job : { ...job, rows: temporaryCopy(rows) });
  }
}

function launch(type: FloatType, { rows, columns, output, epilogue, extras }: Product): void {
  const batch = output.layout.shape.slice(0, -2);
  const plane = output.layout.shape.slice(-2);
  const [channels, taps] = columns.layout.shape.slice(batch.length + 1) as [number, number?];
  const channelsPerBlock = evenBlock(channels, DEPTH_BLOCK_BYTES / DTYPES[type].bytes / (taps ?? 1), 4);

  const columnsPerTask = evenBlock(plane[1], PANELS_PER_TASK * panelWidth(type), panelWidth(type));
  const columnBlocks = ceilDiv(plane[1], columnsPerTask);
  const height = rowsPerTask(plane[0], product(batch) * columnBlocks, ROWS_PER_TASK);
  const tasks = [...batch, ceilDiv(plane[0], height), columnBlocks];

  gemmKernel(
    {
      type,
      rows: grid(rows, 0),
      columns: grid(columns, taps ? 3 : 2),
      output: grid(output, 2),
      extras: extras.map((extra) => grid(extra, 2)),
      epilogue: epilogue && vectorised(epilogue, type),
      tasks,
      plane,
      block: [height, columnsPerTask],
      channels,
      channelsPerBlock,
      taps,
      panels: scratch(type, columnsPerTask * channelsPerBlock * (taps ?? 1)),
      sums: scratch(type, columnsPerTask * height),
    },
    {
      tasks: product(tasks),
      work: product(output.layout.shape) * (1 + channels * (taps ?? 1) * WORK_PER_PRODUCT),
    },
  );
}
