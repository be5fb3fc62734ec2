import type { FloatType } from "../../core/dtype.js";
import { assemble } from "../wasm/assembler.js";
import { Int, LANES, Pointer, range, repeat, unrolled, Vector, variable, when } from "../wasm/index.js";
import { LINE_VECTORS, type PanelFunction, stripWidth } from "./contract.js";

/** V8 has 14 vector registers on x86, and spills the sums of any larger tile. */
const TILE_ROWS = 2;

interface Tile {
  readonly rows: Pointer;
  readonly rowStride: Int;
  readonly strip: Pointer;
  readonly depth: Int;
  readonly sums: Pointer;
  readonly accumulate: Int;
}

/** The panel in wasm SIMD. */
export function simdPanel(type: FloatType, memory: WebAssembly.Memory): PanelFunction {
  const bytes = assemble(8, (sources) => {
    const [rows, rowStride, rowCount, strips, columnCount, depth, sums, accumulate] = sources.map((s) => new Int(s));
    const width = stripWidth(type);

    const tilesOfRows = (row: Int, height: number): void =>
      range(0, columnCount, width, (column) => {
        multiplyTile(type, height, {
          rows: new Pointer(type, rows).at(row, rowStride),
          rowStride,
          strip: new Pointer(type, strips).at(column, depth),
          depth,
          sums: new Pointer(type, sums).at(column, rowCount).at(row, width),
          accumulate,
        });
      });

    const wholeRows = rowCount.sub(rowCount.rem(TILE_ROWS));
    range(0, wholeRows, TILE_ROWS, (row) => tilesOfRows(row, TILE_ROWS));
    range(wholeRows, rowCount, 1, (row) => tilesOfRows(row, 1));
  });
  return new WebAssembly.Instance(new WebAssembly.Module(bytes), { host: { memory } }).exports.run as PanelFunction;
}

function multiplyTile(
  type: FloatType,
  height: number,
  { rows, rowStride, strip, depth, sums, accumulate }: Tile,
): void {
  const [width, lanes] = [stripWidth(type), LANES[type]];
  const totals = unrolled(height, () => unrolled(LINE_VECTORS, () => variable(Vector.splat(type, 0))));
  const rowStarts = unrolled(height, (row) => rows.at(row, rowStride));

  repeat(depth, (k) => {
    const line = strip.at(k, width);
    const columns = unrolled(LINE_VECTORS, (vector) => line.at(vector * lanes).load());
    totals.forEach((rowTotals, row) => {
      const factor = rowStarts[row].at(k).splat();
      for (const [vector, total] of rowTotals.entries()) total.set(total.add(factor.mul(columns[vector])));
    });
  });

  totals.forEach((rowTotals, row) => {
    for (const [vector, total] of rowTotals.entries()) {
      const place = sums.at(row * width + vector * lanes);
      when(accumulate, () => total.set(total.add(place.load())));
      place.store(total);
    }
  });
}
