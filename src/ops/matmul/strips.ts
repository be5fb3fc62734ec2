/** Moves matrices into and out of the strips that the panel works on, inside a kernel. */

import { workingFloat } from "../../core/dtype.js";
import { Grid } from "../../cpu/arguments.js";
import { type PanelType, stripWidth } from "../../cpu/panel/contract.js";
import { eachBlock, eachVector, type Int, type Pointer, repeat, Vector, when } from "../../cpu/wasm/index.js";
import { copyMatrix } from "../map/copy-matrix.js";

const LINES_AT_ONCE = 8;

/** Calls `body` with each strip of `[strip][lines][lane]`, its first column, and how many of its lanes are in use. */
export function eachStrip(
  strips: Pointer,
  lines: Int,
  columnCount: Int,
  body: (strip: Pointer, column: Int, used: Int) => void,
): void {
  eachBlock(columnCount, widthOf(strips), (column, used) => body(strips.at(column, lines), column, used));
}

/** Packs `source`, which is `[columns, depth]`. */
export function pack(strips: Pointer, source: Grid, [columnCount, depth]: readonly Int[]): void {
  eachStrip(strips, depth, columnCount, (strip, _, used) => clearIfPartial(strip, depth, used));
  // Where the columns are adjacent, a strip takes only one cache line of each run, so the strips advance together.
  eachBlock(depth, source.strides[0] === 1 ? LINES_AT_ONCE : depth, (line, lines) => {
    eachStrip(strips, depth, columnCount, (strip, column, used) => {
      const target = new Grid(strip, [widthOf(strip), 1]).from(line);
      copyMatrix(target, source.from(column, line).transposed(), [lines, used], 0);
    });
  });
}

/**
 * Packs `source`, which is `[columns, channels, taps]`, with the taps innermost in depth. That is the order of a
 * convolution's weights, so they are used as they lie.
 */
export function packWindows(strips: Pointer, source: Grid, [columnCount, channels, taps]: readonly Int[]): void {
  const width = widthOf(strips);
  const depth = channels.mul(taps);
  eachStrip(strips, depth, columnCount, (strip, column, used) => {
    clearIfPartial(strip, depth, used);
    const [columnStride, channelStride, tapStride] = source.strides;
    const first = source.at(column);
    if (tapStride === 1) {
      repeat(channels, (channel) => {
        const from = new Grid(first.at(channel, channelStride), [tapStride, columnStride]);
        copyMatrix(new Grid(strip.at(channel.mul(taps), width), [width, 1]), from, [taps, used], 0);
      });
    } else {
      repeat(taps, (tap) => {
        const from = new Grid(first.at(tap, tapStride), [channelStride, columnStride]);
        copyMatrix(new Grid(strip.at(tap, width), [taps.mul(width), 1]), from, [channels, used], 0);
      });
    }
  });
}

/** Writes strips of `rowCount` lines into `target`, which is `[rows, columns]`. */
export function unpack(target: Grid, strips: Pointer, [rowCount, columnCount]: readonly Int[]): void {
  eachStrip(strips, rowCount, columnCount, (strip, column, used) => {
    const [to, from] = [target.from(0, column), new Grid(strip, [widthOf(strip), 1])];
    if (to.strides[1] === 1) copyMatrix(to, from, [rowCount, used], 1);
    else copyMatrix(to.transposed(), from.transposed(), [used, rowCount], 1);
  });
}

/** Unused lanes are multiplied too, and leftovers there could be subnormal, which is slow. */
function clearIfPartial(strip: Pointer, depth: Int, used: Int): void {
  const type = workingFloat(strip.dtype);
  when(used.lt(widthOf(strip)), () =>
    eachVector(type, depth.mul(widthOf(strip)), (lanes) => lanes.store(strip, Vector.splat(type, 0))),
  );
}

const widthOf = (strips: Pointer): number => stripWidth(strips.dtype as PanelType);
