/**
 * A block of queries at a time: its scores, their softmax in place, and its product with the values. Both products then
 * run on the register-tiled kernel, for heads of any width.
 */
import { Formula } from "../../core/formula.js";
import { narrow } from "../../core/layout.js";
import { ceilDiv } from "../../core/shape.js";
import { broadcastTo, permuted, transposed, type View, withLayout } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { along, ROWS, target } from "../../gpu/arrays.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { rowsOf, teamKernel } from "../../gpu/teams.js";
import { matmulOnGpu } from "../../ops/matmul/matmul.gpu.js";
import { ODDS_OF_ROW } from "../../ops/softmax/softmax.gpu.js";

/** 64 MB, which is half of what every device can bind. */
const SCORES_PER_BLOCK = 2 ** 24;

/** A query that may see no key gives zeros. */
const weightsKernel = teamKernel<{ input: Argument; normalisers: Argument }>(
  () => /* wgsl */ `
    ${ODDS_OF_ROW}

    fn eachRow(seat: Seat) {
      let odds = oddsOfRow(seat);
      let total = select(odds.total, 1, isZero(odds.total));
      for (var place = seat.member; place < seat.width; place += given.team) {
        setInput(seat.row, place, exponential(input(seat.row, place) - odds.peak) / total);
      }
      if (leads(seat)) {
        setNormalisers(seat.row, 0, odds.peak);
        setNormalisers(seat.row, 1, logarithm(total));
      }
    }`,
);

/** `output` is `[batch, queries, heads, width]`, and the inputs are `[batch, heads, length, width]`. */
export function attendOnGpu([output, normalisers]: readonly View[], inputs: readonly View[], scale: number): void {
  const [query, key, value, ...masks] = inputs;
  const [[batch, queries, heads], keys] = [output.layout.shape, key.layout.shape[2]];
  const shape = [batch, heads, queries, keys];
  const blockLength = ceilDiv(queries, ceilDiv(batch * heads * queries * keys, SCORES_PER_BLOCK));
  const room = temporaryOnGpu("float32", shape.with(2, blockLength));
  const toScore = Formula.trace(1 + masks.length, (dot, mask) => (mask ? dot.mul(scale).add(mask) : dot.mul(scale)));

  for (let first = 0; first < queries; first += blockLength) {
    const count = Math.min(blockLength, queries - first);
    const part = (view: View): View => withLayout(view, narrow(view.layout, 2, first, count));
    const scores = withLayout(room, narrow(room.layout, 2, 0, count));
    const addends = masks.map((mask) => part(broadcastTo(mask, shape)));
    matmulOnGpu(scores, part(query), transposed(key), addends, toScore);
    weightsKernel(
      { input: target(scores, ROWS), normalisers: target(part(transposed(normalisers)), along(3)) },
      rowsOf(scores, [3]),
    );
    matmulOnGpu(part(permuted(output, [0, 2, 1, 3])), scores, value, []);
  }
}
