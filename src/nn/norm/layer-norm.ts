import { DTYPES } from "../../core/dtype.js";
import { checkOptions } from "../../core/errors.js";
import { formatShape, sameShape, shapeError } from "../../core/shape.js";
import { type Op, sharedFloatType } from "../../ops/op.js";
import { fuse } from "../../tensor/combine.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { Module } from "../module.js";
import { type LayerOptions, weightsFor } from "../weights.js";
import { layerNormInto } from "./layer-norm.cpu.js";

const DEFAULT_EPS = 1e-5;
const KEEP = { keepDims: true };

const inputGradient = fuse((g, normal, meanOfG, meanAlongNormal, deviation) =>
  g.sub(meanOfG).sub(normal.mul(meanAlongNormal)).div(deviation),
);

const layerNormOp: Op<{ eps: number }> = {
  name: "layerNorm",

  infer(inputs) {
    const [{ shape }, ...parameters] = inputs;
    if (shape.length === 0 || !parameters.every((parameter) => sameShape(parameter.shape, shape.slice(-1)))) {
      const shapes = inputs.map((input) => formatShape(input.shape)).join(", ");
      throw shapeError("layerNorm", `expected shapes [..., width], [width], [width], but got ${shapes}`);
    }
    return [{ shape, dtype: sharedFloatType("layerNorm", inputs) }];
  },

  cpu: ([x, weight, bias], [output], { eps }) => layerNormInto(output, x, weight, bias, eps),

  gradient: {
    saves: () => [0, 1],
    backward({ upstream, saved, needed, attrs: { eps } }) {
      // A square overflows float16 from 256 on.
      const [g, x, weight] = [...upstream, ...saved].map((each) => each.cast(DTYPES[each.dtype].computesIn));
      const centred = x.sub(x.mean(-1, KEEP));
      const deviation = centred.mul(centred).mean(-1, KEEP).add(eps).sqrt();
      const normal = centred.div(deviation);
      const scaled = g.mul(weight);
      return [
        needed[0]
          ? inputGradient(scaled, normal, scaled.mean(-1, KEEP), scaled.mul(normal).mean(-1, KEEP), deviation)
          : undefined,
        needed[1] ? g.mul(normal) : undefined,
        g,
      ];
    },
  },
};

/**
 * Brings the last axis to mean 0 and variance 1, then scales it by `weight` and adds `bias`.
 *
 * @example
 * layerNorm(x, ones([768]), zeros([768]));
 */
export function layerNorm(x: Tensor, weight: Tensor, bias: Tensor, options: { eps?: number } = {}): Tensor {
  checkOptions("layerNorm", options, ["eps"]);
  return apply(layerNormOp, [x, weight, bias], { eps: options.eps ?? DEFAULT_EPS })[0];
}

/**
 * `layerNorm` with parameters of its own.
 *
 * @example
 * new LayerNorm(768).call(x);
 */
export class LayerNorm extends Module {
  readonly weight: Tensor;
  readonly bias: Tensor;
  readonly eps: number;

  constructor(width: number, options: LayerOptions & { eps?: number } = {}) {
    super();
    const weights = weightsFor("LayerNorm", [width], options, ["eps"]);
    this.weight = weights.take("weight", [width], { constant: 1 });
    this.bias = weights.take("bias", [width], { constant: 0 });
    this.eps = options.eps ?? DEFAULT_EPS;
  }

  /** `[..., width]` to the same shape. */
  forward(x: Tensor): Tensor {
    return layerNorm(x, this.weight, this.bias, { eps: this.eps });
  }
}
