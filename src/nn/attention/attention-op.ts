import { workingFloat } from "../../core/dtype.js";
import { Formula } from "../../core/formula.js";
import { ceilDiv, product } from "../../core/shape.js";
import { matmul } from "../../ops/matmul/matmul.js";
import { type GradientContext, type Op, sharedFloatType } from "../../ops/op.js";
import { concat } from "../../tensor/combine.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { type AttentionAttrs, attendInto } from "./attention.cpu.js";
import { attendOnGpu } from "./attention.gpu.js";

/** The gradient takes the queries in blocks with about this many scores. */
const SCORES_PER_BLOCK = 2 ** 22;
/** Smaller weights are flushed to 0, since they would make subnormal products, which are slow. */
const NEGLIGIBLE_LOGARITHM = -50;

const TO_SCORE_GRADIENT = Formula.trace(3, (gradWeight, mean, weight) => gradWeight.sub(mean).mul(weight));

/**
 * Takes the query, key, value and an optional additive mask. Gives `[batch, queries, heads, width]`, so that joining
 * the heads needs no copy, and each query's log-sum-exp, from which the gradient recomputes the weights, as in
 * FlashAttention. Its shift and log total are kept apart, since beside a mask of -1e9 the second would be lost.
 */
export const attentionOp: Op<AttentionAttrs> = {
  name: "attention",

  infer(inputs) {
    const [[batch, heads, queries], , [, , , width]] = inputs.map((input) => input.shape);
    const dtype = sharedFloatType("attention", inputs.slice(0, 3));
    return [
      { shape: [batch, queries, heads, width], dtype },
      { shape: [batch, heads, 2, queries], dtype: workingFloat(dtype) },
    ];
  },

  cpu: (inputs, outputs, attrs) => attendInto(outputs, inputs, attrs),
  gpu: (inputs, outputs, { scale }) => attendOnGpu(outputs, inputs, scale),

  arithmetic([query, key], [output]) {
    const [, , keys, width] = key.shape;
    return { detail: `of width ${width}`, flops: 2 * keys * (product(query.shape) + product(output.shape)) };
  },

  gradient: { saves: (needed) => [...needed.keys(), needed.length, needed.length + 1], backward },
};

/**
 * The same with relative positions, for inference on the CPU. Its first two inputs are the queries that meet the
 * positions, and the positions.
 */
export const relativeAttentionOp: Op<AttentionAttrs> = {
  name: "relativeAttention",
  infer: (inputs, attrs) => attentionOp.infer(inputs.slice(2), attrs),
  cpu: (inputs, outputs, attrs) => attendInto(outputs, inputs.slice(2), attrs, inputs.slice(0, 2)),
  arithmetic: ([, , query, { shape }], [output]) => ({
    detail: `of width ${shape[3]}`,
    flops: 2 * shape[2] * (2 * product(query.shape) + product(output.shape)),
  }),
};

function backward({ upstream, saved, needed, attrs: { scale }, apply }: GradientContext<AttentionAttrs>): Tensor[] {
  const [g, ...operands] = [...upstream, ...saved].map((x) => x.cast(workingFloat(saved[0].dtype)));
  const [output, normalisers] = operands.splice(-2);
  const [query, key, value, ...masks] = operands;
  const [batch, heads, queries] = query.shape;
  const scoresShape = [batch, heads, queries, key.size(2)];
  const meanOfG = g.mul(output).sum(-1, { keepDims: true }).transpose(1, 2);
  const perQuery = [
    query,
    g.transpose(1, 2),
    meanOfG,
    ...normalisers.transpose(2, 3).split(1, 3),
    ...masks.map((mask) => mask.expand(scoresShape)),
  ];

  const toWeight = Formula.trace(3 + masks.length, (dot, max, logTotal, mask) => {
    const logarithm = (mask ? dot.mul(scale).add(mask) : dot.mul(scale)).sub(max).sub(logTotal);
    return logarithm.lt(NEGLIGIBLE_LOGARITHM).select(-Infinity, logarithm).exp();
  });
  const [gradKey, gradValue] = [key, value].map((x) => x.map(() => 0));
  const blockLength = Math.max(ceilDiv(queries, ceilDiv(product(scoresShape), SCORES_PER_BLOCK) || 1), 1);
  const blocks = Array.from({ length: ceilDiv(queries, blockLength) || 1 }, (_, block) =>
    scope(() => {
      const rows = [block * blockLength, (block + 1) * blockLength] as const;
      const [q, gradOutput, mean, ...addends] = perQuery.map((x) => x.slice(null, null, rows));
      const [weights] = apply(matmul, [q, key.transpose(2, 3), ...addends], { epilogue: toWeight });
      const [gradScores] = apply(matmul, [gradOutput, value.transpose(2, 3), mean, weights], {
        epilogue: TO_SCORE_GRADIENT,
      });
      gradValue.add_(weights.transpose(2, 3).matmul(gradOutput));
      gradKey.add_(gradScores.transpose(2, 3).matmul(q));
      return needed[3] ? [gradScores.matmul(key), gradScores] : [gradScores.matmul(key)];
    }),
  );
  const joined = (part: number): Tensor =>
    concat(
      blocks.map((block) => block[part]),
      2,
    );
  return [joined(0).mul_(scale), gradKey.mul_(scale), gradValue, ...(needed[3] ? [joined(1)] : [])];
}
