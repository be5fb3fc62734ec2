/**
 * Attention in chunks of queries. Unlike FlashAttention it materialises a chunk's scores and takes their softmax in
 * place, so both products run on the register-tiled GEMM, for heads of any width.
 */
import { Formula } from "../../core/formula.js";
import { narrow } from "../../core/layout.js";
import { ceilDiv } from "../../core/shape.js";
import { broadcastTo, permuted, transposed, type View, withLayout } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { along, ROWS, target } from "../../gpu/arrays.js";
import { rowKernel, rowsOf } from "../../gpu/rows.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { matmulOnGpu } from "../../ops/matmul/matmul.gpu.js";
import { SOFTMAX_STATS } from "../../ops/softmax/softmax.gpu.js";

/** 64 MB, which is half of what every device can bind. */
const SCORES_PER_BLOCK = 2 ** 24;

/** A fully masked row gives zeros. */
const weightsKernel = rowKernel<{ input: Argument; normalisers: Argument }>(
  () => /* wgsl */ `
    ${SOFTMAX_STATS}

    fn eachRow(thread: RowThread) {
      let stats = softmaxStats(thread);
      let total = select(stats.sum, 1, isZero(stats.sum));
      for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
        setInput(thread.row, i, exponential(input(thread.row, i) - stats.max) / total);
      }
      if (isLeader(thread)) {
        setNormalisers(thread.row, 0, stats.max);
        setNormalisers(thread.row, 1, logarithm(total));
      }
    }`,
);

/** `output` is `[batch, queries, heads, width]`, and the inputs are `[batch, heads, length, width]`. */
export function attendOnGpu([output, normalisers]: readonly View[], inputs: readonly View[], scale: number): void {
  const [query, key, value, ...masks] = inputs;
  const [[batch, queries, heads], keys] = [output.layout.shape, key.layout.shape[2]];
  const shape = [batch, heads, queries, keys];
  const blockLength = ceilDiv(queries, ceilDiv(batch * heads * queries * keys, SCORES_PER_BLOCK));
  const scoreScratch = temporaryOnGpu("float32", shape.with(2, blockLength));
  const toScore = Formula.trace(1 + masks.length, (dot, mask) => (mask ? dot.mul(scale).add(mask) : dot.mul(scale)));

  for (let first = 0; first < queries; first += blockLength) {
    const count = Math.min(blockLength, queries - first);
    const part = (view: View): View => withLayout(view, narrow(view.layout, 2, first, count));
    const scores = withLayout(scoreScratch, narrow(scoreScratch.layout, 2, 0, count));
    const addends = masks.map((mask) => part(broadcastTo(mask, shape)));
    matmulOnGpu(scores, part(query), transposed(key), addends, toScore);
    weightsKernel(
      { input: target(scores, ROWS), normalisers: target(part(transposed(normalisers)), along(3)) },
      rowsOf(scores, [3]),
    );
    matmulOnGpu(part(permuted(output, [0, 2, 1, 3])), scores, value, []);
  }
}
