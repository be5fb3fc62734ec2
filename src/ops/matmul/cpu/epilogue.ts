import { ADD, type Formula } from "../../../core/formula.js";
import type { View } from "../../../core/view.js";
import type { LayerActivation } from "../../../cpu/microkernel/contract.js";
import type { ProductAttrs } from "../product.js";

/** Gives the microkernel the bias and the activation if it can take them, and leaves the rest to a formula. */
export function splitEpilogue(
  extras: readonly View[],
  { epilogue, parts }: ProductAttrs,
): { bias?: View; activation?: LayerActivation; rest: readonly View[]; epilogue?: Formula } {
  const [bias, rest] = parts?.hasBias ? [extras[0], extras.slice(1)] : [undefined, extras];
  const isPerColumn = !bias || (bias.layout.strides.at(-1) === 1 && bias.layout.strides.at(-2) === 0);
  if (!parts || !isPerColumn) return { rest: extras, epilogue };
  return { bias, activation: parts.activation, rest, epilogue: rest.length > 0 ? ADD : undefined };
}
