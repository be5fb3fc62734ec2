import { checkChoice } from "../core/checks.js";
import type { Expr } from "../core/expr.js";
import { Formula } from "../core/formula.js";
import { broadcastShapes, formatShape, type Shape, sameShape, shapeError } from "../core/shape.js";
import { LAYER_ACTIVATIONS } from "../cpu/microkernel/contract.js";
import type { ProductAttrs } from "../ops/matmul/product.js";
import type { Gradient, GradientContext, Op } from "../ops/op.js";
import { checkTensors } from "../tensor/handle.js";
import { scope } from "../tensor/scope.js";
import { isRecorded } from "../tensor/tape.js";
import { apply, type Tensor } from "../tensor/tensor.js";

export const EPILOGUE_OPTIONS = ["bias", "activation", "residual"];

/** What can be fused into a product: `activation(product + bias) + residual`. */
export interface Epilogue {
  /** One value for each output. */
  bias?: Tensor;
  /** Applied after the bias. */
  activation?: "gelu" | "relu" | "silu";
  /** Of the result's shape, and added last. */
  residual?: Tensor;
}

/**
 * Applies a matmul or convolution whose output has channels last, with a fused epilogue. While gradients are recorded
 * an activation is not fused, since its gradient needs its input.
 */
export function applyProduct<Attrs extends ProductAttrs>(
  op: Op<Attrs>,
  operands: readonly Tensor[],
  attrs: Attrs,
  { bias, activation, residual }: Epilogue,
): Tensor {
  const extras = [bias, residual].filter((extra) => extra !== undefined);
  if (extras.length === 0 && activation === undefined) return apply(op, operands, attrs)[0];
  const inputs = [...operands, ...extras];
  checkTensors(op.name, inputs);
  if (activation !== undefined) checkChoice("The activation", activation, LAYER_ACTIVATIONS);
  const [{ shape }] = op.infer(inputs, attrs);
  for (const extra of extras) checkFits(op.name, extra.shape, shape);

  if (!activation || !isRecorded(inputs)) {
    const epilogue = epilogueFormula(bias !== undefined, activation, residual !== undefined);
    return apply(withAddends(op), inputs, {
      ...attrs,
      epilogue,
      parts: { hasBias: bias !== undefined, activation },
    })[0];
  }
  return scope(() => {
    const activated = applyProduct(op, operands, attrs, { bias })[activation]();
    return residual ? activated.add(residual).cast(activated.dtype) : activated;
  });
}

const formulas = new Map<string, Formula>();

/** Each is traced only once, since tracing costs more than a step of decoding does in a layer. */
function epilogueFormula(hasBias: boolean, activation: Epilogue["activation"], hasResidual: boolean): Formula {
  const key = `${hasBias} ${activation} ${hasResidual}`;
  const epilogue =
    formulas.get(key) ??
    Formula.trace(1 + Number(hasBias) + Number(hasResidual), (product: Expr, ...addends: Expr[]) => {
      const biased = hasBias ? product.add(addends[0]) : product;
      const activated = activation ? biased[activation]() : biased;
      return hasResidual ? activated.add(addends[addends.length - 1]) : activated;
    });
  formulas.set(key, epilogue);
  return epilogue;
}

/** A product whose inputs after the first two are only added to it, so that each has the result's gradient. */
function withAddends<Attrs extends ProductAttrs>(op: Op<Attrs>): Op<Attrs> {
  const { saves, backward } = op.gradient as Gradient<Attrs>;
  function backwardWithAddends(context: GradientContext<Attrs>): (Tensor | undefined)[] {
    const [a, b] = backward(context);
    return [a, b, ...context.inputs.slice(2).map(() => context.upstream[0])];
  }
  return { ...op, gradient: { saves, backward: backwardWithAddends } };
}

export function checkFits(operation: string, extra: Shape, output: Shape): void {
  if (sameShape(broadcastShapes(operation, output, extra), output)) return;
  throw shapeError(operation, `a bias or residual of shape ${formatShape(extra)} exceeds ${formatShape(output)}`);
}
