import { broadcastShapes, formatShape, product, shapeError } from "../../core/shape.js";
import { type Op, sharedFloatType } from "../op.js";
import { matmulInto } from "./matmul.cpu.js";
import { matmulOnGpu } from "./matmul.gpu.js";
import type { ProductAttrs } from "./product.js";

/** What a product saves: each factor's gradient needs only the other factor. */
export const otherFactors = (needed: readonly boolean[]): number[] => [0, 1].filter((input) => needed[1 - input]);

/** `[...batch, m, k]` by `[...batch, k, n]`, with the batch axes broadcast. */
export const matmul: Op<ProductAttrs> = {
  name: "matmul",

  infer(inputs) {
    const [a, b] = inputs.map((input) => input.shape);
    const [[m, k], [depth, n]] = [a.slice(-2), b.slice(-2)];
    if (k !== depth) {
      throw shapeError("matmul", `shapes ${formatShape(a)} and ${formatShape(b)} do not fit: ${k} is not ${depth}`);
    }
    const batch = broadcastShapes("matmul", a.slice(0, -2), b.slice(0, -2));
    return [{ shape: [...batch, m, n], dtype: sharedFloatType("matmul", inputs) }];
  },

  cpu: ([a, b, ...extras], [output], attrs) => matmulInto(output, a, b, extras, attrs),
  gpu: ([a, b, ...extras], [output], { epilogue }) => matmulOnGpu(output, a, b, extras, epilogue),

  arithmetic: ([, { shape }], [output]) => ({
    detail: shape.length === 2 ? shape.join(" x ") : "in batches",
    flops: 2 * product(output.shape) * shape[shape.length - 2],
  }),

  gradient: {
    saves: otherFactors,
    backward({ upstream: [g], saved: [a, b], inputs, needed }) {
      const gradA = needed[0] ? g.matmul(b.transpose(-1, -2)) : undefined;
      if (!needed[1]) return [gradA];
      if (inputs[1].shape.length > 2) return [gradA, a.transpose(-1, -2).matmul(g)];
      // A weight shared by the batch gets one product over all its rows, in the layout that `linear` keeps it in.
      const [rowsOfA, rowsOfG] = [a, g].map((x) => x.flatten(0, -2));
      return [gradA, rowsOfG.transpose(0, 1).matmul(rowsOfA).transpose(0, 1)];
    },
  },
};
