/** Packs matrices into the microkernel's panels and unpacks them, inside a kernel. */

import { workingFloat } from "../../../core/dtype.js";
import { Grid } from "../../../cpu/arguments.js";
import { type MicrokernelType, panelWidth } from "../../../cpu/microkernel/contract.js";
import { eachBlock, eachVector, type Int, type Pointer, repeat, Vector, when } from "../../../cpu/wasm/index.js";
import { copyMatrix } from "../../map/copy-matrix.js";

const LINES_AT_ONCE = 8;

/** Calls `body` with each panel of `[panel][lines][lane]`, its first column, and how many of its lanes are in use. */
export function eachPanel(
  panels: Pointer,
  lines: Int,
  columnCount: Int,
  body: (panel: Pointer, column: Int, used: Int) => void,
): void {
  eachBlock(columnCount, widthOf(panels), (column, used) => body(panels.at(column, lines), column, used));
}

/** Packs `source`, which is `[columns, depth]`. */
export function pack(panels: Pointer, source: Grid, [columnCount, depth]: readonly Int[]): void {
  eachPanel(panels, depth, columnCount, (panel, _, used) => clearIfPartial(panel, depth, used));
  // Where the columns are adjacent, a panel takes only one cache line of each run, so the panels advance together.
  eachBlock(depth, source.strides[0] === 1 ? LINES_AT_ONCE : depth, (line, lines) => {
    eachPanel(panels, depth, columnCount, (panel, column, used) => {
      const target = new Grid(panel, [widthOf(panel), 1]).from(line);
      copyMatrix(target, source.from(column, line).transposed(), [lines, used], 0);
    });
  });
}

/**
 * im2col while packing: `source` is `[columns, channels, taps]`, and the taps go innermost in depth. That is the order
 * of a convolution's weights, so they are read in place.
 */
export function packWindows(panels: Pointer, source: Grid, [columnCount, channels, taps]: readonly Int[]): void {
  const width = widthOf(panels);
  const depth = channels.mul(taps);
  eachPanel(panels, depth, columnCount, (panel, column, used) => {
    clearIfPartial(panel, depth, used);
    const [columnStride, channelStride, tapStride] = source.strides;
    const first = source.at(column);
    if (tapStride === 1) {
      repeat(channels, (channel) => {
        const from = new Grid(first.at(channel, channelStride), [tapStride, columnStride]);
        copyMatrix(new Grid(panel.at(channel.mul(taps), width), [width, 1]), from, [taps, used], 0);
      });
    } else {
      repeat(taps, (tap) => {
        const from = new Grid(first.at(tap, tapStride), [channelStride, columnStride]);
        copyMatrix(new Grid(panel.at(tap, width), [taps.mul(width), 1]), from, [channels, used], 0);
      });
    }
  });
}

/** Writes panels of `rowCount` lines into `target`, which is `[rows, columns]`. */
export function unpack(target: Grid, panels: Pointer, [rowCount, columnCount]: readonly Int[]): void {
  eachPanel(panels, rowCount, columnCount, (panel, column, used) => {
    const [to, from] = [target.from(0, column), new Grid(panel, [widthOf(panel), 1])];
    if (to.strides[1] === 1) copyMatrix(to, from, [rowCount, used], 1);
    else copyMatrix(to.transposed(), from.transposed(), [used, rowCount], 1);
  });
}

/** Unused lanes are multiplied too, and leftovers there could be subnormal, which is slow. */
function clearIfPartial(panel: Pointer, depth: Int, used: Int): void {
  const type = workingFloat(panel.dtype);
  when(used.lt(widthOf(panel)), () =>
    eachVector(type, depth.mul(widthOf(panel)), (lanes) => lanes.store(panel, Vector.splat(type, 0))),
  );
}

const widthOf = (panels: Pointer): number => panelWidth(panels.dtype as MicrokernelType);
