import { type TypedArray, workingFloat } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import { formatShape, shapeError } from "../core/shape.js";
import { linear } from "../nn/linear.js";
import { sharedFloatType } from "../ops/op.js";
import { tensor } from "../tensor/create.js";
import { checkOnCpu } from "../tensor/dispatch.js";
import { checkTensors } from "../tensor/handle.js";
import { inWorkingFloat } from "../tensor/operands.js";
import { scope } from "../tensor/scope.js";
import { isRecorded } from "../tensor/tape.js";
import type { Tensor } from "../tensor/tensor.js";

/** Blocks bound the memory that the distances take. */
const DISTANCES_PER_BLOCK = 2 ** 21;
const ROUNDING = { float32: 2 ** -24, float64: 2 ** -53 };

/**
 * Vector quantisation: for each vector of `[..., width]`, the nearest row of `[codes, width]` by Euclidean distance,
 * and its int32 index. Ties go to the lower index. The gradient of `values` passes straight through to `x`, and none
 * goes to the codebook.
 *
 * @example
 * quantize(tensor([[0.9], [0.2]]), tensor([[0], [1]])).indices; // [1, 0]
 */
export function quantize(x: Tensor, codebook: Tensor): { values: Tensor; indices: Tensor } {
  checkTensors("quantize", [x, codebook]);
  checkOnCpu("quantize", x, codebook);
  if (codebook.ndim !== 2 || codebook.numel() === 0 || x.shape.at(-1) !== codebook.size(1)) {
    const shapes = `${formatShape(x.shape)} and ${formatShape(codebook.shape)}`;
    throw shapeError("quantize", `expected shapes [..., width] and [codes, width], but got ${shapes}`);
  }
  sharedFloatType("quantize", [x, codebook]);
  return scope(() => {
    const indices = tensor(nearestRows(inWorkingFloat(x).reshape([-1, codebook.size(1)]), inWorkingFloat(codebook)));
    const rows = codebook.detach().indexSelect(0, indices).reshape(x.shape);
    return {
      values: isRecorded([x]) ? rows.add(x.sub(x.detach())) : rows,
      indices: indices.reshape(x.shape.slice(0, -1)),
    };
  });
}

/**
 * |x - c|² is |c|² - 2 x·c plus a term that all codes share, so one product ranks them. Far from the origin that
 * cancels badly, so the codes are centred, and those that rounding could have put in the wrong order are compared
 * directly.
 */
function nearestRows(vectors: Tensor, codes: Tensor): Int32Array {
  const [[count, width], codeCount] = [vectors.shape, codes.size(0)];
  const centre = codes.mean(0);
  const centred = codes.sub(centre);
  const [weight, bias] = [centred.mul(-2), centred.mul(centred).sum(1)];
  const longest = Math.sqrt(bias.max().item());
  const rounding = (width + 8) * ROUNDING[workingFloat(codes.dtype)];
  const exactCodes = codes.data();

  function searchBlock(block: Tensor): Int32Array {
    const moved = block.sub(centre);
    const ranking = linear(moved, weight, { bias });
    const { values, indices } = ranking.topk(Math.min(2, codeCount), { largest: false });
    const [min, runnerUp] = [0, -1].map((position) => values.slice(null, position).data());
    const squares = moved.mul(moved).sum(1).data();
    return (indices.slice(null, 0).data() as Int32Array).map((rankedFirst, row) => {
      const limit = min[row] + rounding * (Math.sqrt(squares[row]) + longest) ** 2;
      if (!Number.isFinite(limit))
        throw new OssicleError(
          "INVALID_ARGUMENT",
          "quantize: a vector or a code is not finite, or is too large to square.",
        );
      if (runnerUp[row] > limit) return rankedFirst;
      return scope(() => nearestAmong(block.slice(row).data(), exactCodes, ranking.slice(row).data(), limit));
    });
  }

  const nearest = new Int32Array(count);
  const blockRows = Math.ceil(DISTANCES_PER_BLOCK / codeCount);
  for (let first = 0; first < count; first += blockRows) {
    nearest.set(
      scope(() => searchBlock(vectors.slice([first, first + blockRows]))),
      first,
    );
  }
  return nearest;
}

/** The nearest of the codes that rank within `limit`. */
function nearestAmong(vector: TypedArray, codes: TypedArray, ranking: TypedArray, limit: number): number {
  let [nearest, min] = [0, Infinity];
  for (let code = 0; code < ranking.length; code++) {
    if (ranking[code] > limit) continue;
    let distance = 0;
    for (let axis = 0; axis < vector.length; axis++)
      distance += (vector[axis] - codes[code * vector.length + axis]) ** 2;
    if (distance < min) [nearest, min] = [code, distance];
  }
  return nearest;
}
