import { DTYPES } from "../../core/dtype.js";
import type { Grid } from "../../cpu/arguments.js";
import {
  type Int,
  type IntLike,
  inGroups,
  type Pointer,
  range,
  transpose,
  unrolled,
  VECTOR_BYTES,
  type Vector,
  when,
} from "../../cpu/wasm/index.js";

// Main memory is fastest with this many sequential streams at once.
const READ_STREAMS = 8;
const WRITE_STREAMS = 4;

/** Whether a matrix is dense along its columns, and not along its rows. */
export const isColumnMajor = ([rowStride, columnStride]: readonly IntLike[]): boolean =>
  rowStride === 1 && columnStride !== 1 && columnStride !== 0;

/**
 * Copies the bits of `[height, width]` between grids of one dtype, inside a kernel. From column-major to row-major,
 * square tiles are transposed in registers, and `innermost` is the axis that they advance along: that of the grid in
 * main memory, so that it is streamed.
 */
export function copyMatrix(to: Grid, from: Grid, [height, width]: readonly Int[], innermost: 0 | 1): void {
  const lanes = VECTOR_BYTES / DTYPES[to.dtype].bytes;
  const whole = [height.roundDown(lanes), width.roundDown(lanes)];

  function copyElements(firstRow: IntLike, endRow: Int, firstColumn: IntLike): void {
    range(firstRow, endRow, 1, (row) => {
      const [source, target] = [from.sub(row), to.sub(row)];
      range(firstColumn, width, 1, (column) => target.at(column).copyFrom(source.at(column)));
    });
  }

  function loadFrom(row: Pointer, column: Int): Vector {
    if (from.strides[1] === 1) return row.at(column).loadBits();
    const backwards = unrolled(lanes, (lane) => lanes - 1 - lane);
    return row
      .at(column, -1)
      .at(1 - lanes)
      .loadBits()
      .shuffle(backwards);
  }

  function copyRows(): void {
    inGroups(height, WRITE_STREAMS, 1, (first, count) => {
      const [sources, targets] = [from, to].map((array) => unrolled(count, (row) => array.from(first).at(row)));
      range(0, whole[1], lanes, (column) => {
        for (const [row, target] of targets.entries()) target.at(column).storeBits(loadFrom(sources[row], column));
      });
    });
  }

  function copyTiles(): void {
    inGroups(whole[1 - innermost], innermost === 0 ? Math.max(READ_STREAMS, lanes) : lanes, lanes, (first, count) => {
      const along = (distance: IntLike): IntLike[] => (innermost === 1 ? [0, distance] : [distance, 0]);
      const [source, target] = [from, to].map((array) => array.from(...along(first).toReversed()));
      const tiles = unrolled(count / lanes, (tile) => along(tile * lanes).toReversed()).map((corner) => ({
        columns: unrolled(lanes, (column) => source.from(...corner).from(0, column)),
        rows: unrolled(lanes, (row) => target.from(...corner).from(row, 0)),
      }));
      range(0, whole[innermost], lanes, (distance) => {
        for (const { columns, rows } of tiles) {
          const transposed = transpose(columns.map((column) => column.at(...along(distance)).loadBits()));
          for (const [index, row] of rows.entries()) row.at(...along(distance)).storeBits(transposed[index]);
        }
      });
    });
  }

  if (to.strides[1] === 1 && (from.strides[1] === 1 || from.strides[1] === -1)) {
    copyRows();
    when(whole[1].lt(width), () => copyElements(0, height, whole[1]));
  } else if (to.strides[1] === 1 && isColumnMajor(from.strides)) {
    copyTiles();
    when(whole[1].lt(width), () => copyElements(0, whole[0], whole[1]));
    copyElements(whole[0], height, 0);
  } else {
    copyElements(0, height, 0);
  }
}
