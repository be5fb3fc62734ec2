import { DTYPES } from "../../core/dtype.js";
import type { Grid } from "../../cpu/arguments.js";
import { eachVector, type Int, type IntLike, LANES, range, transpose, unrolled, when } from "../../cpu/wasm/index.js";

/**
 * Copies `[height, width]` between grids of one dtype, inside a kernel. Where one is dense along its rows and the other
 * along its columns, square tiles turn in registers, and `innermost` is the axis that they advance along: that of the
 * grid in main memory, so that it is streamed.
 */
export function copyMatrix(to: Grid, from: Grid, [height, width]: readonly Int[], innermost: 0 | 1): void {
  const type = DTYPES[to.dtype].computesIn;
  const lanes = LANES[type];

  function copyRows(firstRow: IntLike, endRow: Int, firstColumn: IntLike): void {
    range(firstRow, endRow, 1, (row) => {
      const [source, target] = [from.row(row), to.row(row)];
      eachVector(type, width, (each) => each.store(target, each.load(source)), firstColumn);
    });
  }

  if (from.strides[1] === 1 || from.strides[0] !== 1 || to.strides[1] !== 1) {
    copyRows(0, height, 0);
    return;
  }
  const whole = [height.roundDown(lanes), width.roundDown(lanes)];
  range(0, whole[1 - innermost], lanes, (outer) => {
    const start = innermost === 1 ? [outer, 0] : [0, outer];
    const sources = unrolled(lanes, (column) => from.from(...start).from(0, column));
    const targets = unrolled(lanes, (row) => to.from(...start).from(row, 0));
    range(0, whole[innermost], lanes, (inner) => {
      const step = innermost === 1 ? [0, inner] : [inner, 0];
      const rows = transpose(sources.map((source) => source.at(...step).load()));
      for (const [row, target] of targets.entries()) target.at(...step).store(rows[row]);
    });
  });
  when(whole[1].lt(width), () => copyRows(0, whole[0], whole[1]));
  copyRows(whole[0], height, 0);
}
