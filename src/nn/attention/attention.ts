import { checkOptions } from "../../core/checks.js";
import { isFloat } from "../../core/dtype.js";
import { OssicleError } from "../../core/errors.js";
import { broadcastShapes, formatShape, type Shape, sameShape, shapeError } from "../../core/shape.js";
import type { Device } from "../../core/storage.js";
import { arange } from "../../tensor/create.js";
import { checkTensors } from "../../tensor/handle.js";
import { scope } from "../../tensor/scope.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { attentionOp, relativeAttentionOp } from "./attention-op.js";

/** How `attention` scores its keys. */
export interface AttentionOptions {
  /** Multiplies the scores. The default is one over the square root of the keys' width. */
  scale?: number;
  /** Broadcasts to `[batch, heads, queries, keys]`: true where a key may be seen, or floats to add to the scores. */
  mask?: Tensor;
  /** Hides later keys. Where there are more keys than queries, as with a cache, the queries count as the last ones. */
  causal?: boolean;
}

/**
 * `softmax(query · keyᵀ * scale + mask) · value` on `[batch, heads, length, width]`, without ever holding all the
 * scores. The first two axes broadcast, and may be left out. A query that may see no key gives zeros.
 *
 * @example
 * const x = zeros([2, 4]);
 * attention(x, x, tensor([[2], [4]]), { causal: true }); // [[2], [3]]
 */
export function attention(query: Tensor, key: Tensor, value: Tensor, options: AttentionOptions = {}): Tensor {
  checkOptions("attention", options, ["scale", "mask", "causal"]);
  return attend([query, key, value], options);
}

/** `relative` is empty, or the first two inputs of `relativeAttentionOp`. */
export function attend(inputs: readonly Tensor[], options: AttentionOptions, relative: readonly Tensor[] = []): Tensor {
  checkTensors("attention", inputs);
  const [query, key, value] = inputs;
  const leading = checkShapes([...inputs, ...relative].map((input) => input.shape));
  const { scale = 1 / Math.sqrt(key.size(-1)), mask, causal } = options;
  const [queries, keys] = [query.size(-2), key.size(-2)];

  return scope(() => {
    // One query, as in a step of decoding, would fill only one lane of the fused kernel.
    if (queries === 1 && !mask && relative.length === 0 && inputs.every(({ dtype }) => dtype === "float32")) {
      return query.matmul(key.transpose(-1, -2)).mul(scale).softmax(-1).matmul(value);
    }
    const masks = mask ? [additiveMask(mask, [...leading, queries, keys])] : [];
    if (causal && queries > 1) masks.push(causalMask(queries, keys, query.device));
    const batchAndHeads = [1, 1, ...leading].slice(-2);
    const operands = [...relative, ...inputs].map((input) =>
      input.expand([...batchAndHeads, ...input.shape.slice(-2)]),
    );
    if (masks.length > 0) operands.push(masks.reduce((a, b) => a.add(b)));
    const [result] = apply(relative.length > 0 ? relativeAttentionOp : attentionOp, operands, {
      scale,
      causal: Boolean(causal),
    });
    return result.transpose(1, 2).reshape([...leading, queries, value.size(-1)]);
  });
}

/** Gives the axes before length and width. */
function checkShapes(shapes: readonly Shape[]): Shape {
  const [query, key, value] = shapes.map((shape) => shape.slice(-2));
  const fits = query[1] === key[1] && key[0] === value[0] && key[0] * key[1] > 0;
  if (!fits || shapes.some(({ length }) => length < 2 || length > 4)) {
    const found = shapes.map(formatShape).join(", ");
    throw shapeError("attention", `expected [batch, heads, length, width] with a value for each key, but got ${found}`);
  }
  return shapes.map((shape): Shape => shape.slice(0, -2)).reduce((a, b) => broadcastShapes("attention", a, b));
}

/** A mask as numbers to add to scores of that shape. */
export function additiveMask(mask: Tensor, scores: Shape): Tensor {
  checkTensors("attention", [mask]);
  if (!sameShape(broadcastShapes("attention", scores, mask.shape), scores)) {
    throw shapeError(
      "attention",
      `a mask of shape ${formatShape(mask.shape)} exceeds the scores' ${formatShape(scores)}`,
    );
  }
  if (isFloat(mask.dtype)) return mask;
  if (mask.dtype === "bool") return mask.select(0, -Infinity);
  throw new OssicleError(
    "DTYPE_MISMATCH",
    `attention: a mask must be bool or float, but got ${mask.dtype}. Use cast().`,
  );
}

/** A Toeplitz matrix, since it depends only on the distance from key to query, so it is a view of one vector. */
function causalMask(queries: number, keys: number, device: Device): Tensor {
  const byDistance = arange(1 - queries, keys, { device }).map((distance) => distance.lt(0).select(-Infinity, 0));
  return byDistance.unfold(0, keys, 1).flip(1);
}
