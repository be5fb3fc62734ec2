import { product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Argument, floatScalar } from "../../gpu/argument.js";
import { FLAT, source, target } from "../../gpu/arrays.js";
import { kernel } from "../../gpu/kernel.js";
import type { AdamWFactors } from "./adam-w.cpu.js";

/** Each of `AdamWFactors` is also an argument, which the WGSL calls by its name. */
const adamWKernel = kernel<Record<"parameter" | "grad" | "mean" | "meanSquare", Argument>>(
  () => /* wgsl */ `
    fn each(index: i32) {
      let g = grad(index);
      let first = mean(index) * beta1() + g * oneMinusBeta1();
      let second = meanSquare(index) * beta2() + g * g * oneMinusBeta2();
      let direction = first / (sqrt(second) * sqrtCorrection() + eps());
      setParameter(index, parameter(index) * decay() - direction * rate());
      setMean(index, first);
      setMeanSquare(index, second);
    }`,
);

export function adamWOnGpu([parameter, grad, mean, meanSquare]: readonly View[], factors: AdamWFactors): void {
  adamWKernel(
    {
      ...Object.fromEntries(Object.entries(factors).map(([name, factor]) => [name, floatScalar(factor)])),
      parameter: target(parameter, FLAT),
      grad: source(grad, FLAT),
      mean: target(mean, FLAT),
      meanSquare: target(meanSquare, FLAT),
    },
    product(parameter.layout.shape),
  );
}
