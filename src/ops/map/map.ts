import { type ComputeType, DTYPES, type DType, isFloat, promote } from "../../core/dtype.js";
import { Formula } from "../../core/formula.js";
import { broadcastShapes, type Shape } from "../../core/shape.js";
import type { Spec } from "../../core/storage.js";
import type { View } from "../../core/view.js";
import { type Op, onBothDevices } from "../op.js";
import { mapInto } from "./write.js";

export interface MapAttrs {
  readonly formula: Formula;
  /** The result's dtype, where it should not follow from the inputs. */
  readonly dtype?: DType;
  /** A shape to broadcast to, beside those of the inputs. */
  readonly shape?: Shape;
}

const ZERO = Formula.constant(0);

/** Evaluates a formula at every position. Arithmetic, casts, copies and fills are all this one operation. */
export const map: Op<MapAttrs> = {
  name: "map",

  infer(inputs, { formula, dtype, shape = inputs[0]?.shape ?? [] }) {
    for (const input of inputs) shape = broadcastShapes(formula.name, shape, input.shape);
    return [{ shape, dtype: dtype ?? (formula.givesBool ? "bool" : operandType(inputs, formula)) }];
  },

  ...onBothDevices((inputs, [output], { formula }) => evaluateInto(output, inputs, formula)),

  gradient: {
    // The last input of a gradient's formula is the upstream gradient, which is not one to save.
    saves: (needed, { formula }) =>
      formula
        .gradients(needed.length)
        .flatMap((gradient, i) => (needed[i] && gradient ? gradient.inputs : []))
        .filter((input) => input < needed.length),

    backward({ upstream: [upstream], saved, inputs, needed, attrs, apply }) {
      const operands = [...needed.map((_, i) => saved[i] ?? upstream), upstream];
      return attrs.formula.gradients(needed.length).map((formula, i) => {
        if (!needed[i]) return undefined;
        if (!formula) return apply(map, [], { formula: ZERO, ...inputs[i] }, upstream.device)[0];
        return formula.isIdentity ? upstream : apply(map, operands, { formula })[0];
      });
    },
  },
};

/** Into any view, in the type that the operands call for. */
export function evaluateInto(output: View, inputs: readonly View[], formula: Formula): void {
  mapInto(output, inputs, formula, computeType(inputs, output, formula));
}

/** PyTorch's rule: a tensor of rank 0, like a number, widens the result only if it is of a higher kind. */
function operandType(inputs: readonly Spec[], formula: Formula): DType {
  let ranked: DType | undefined;
  let single: DType | undefined;
  for (const { shape, dtype } of inputs) {
    if (shape.length > 0) ranked = promote(ranked ?? dtype, dtype);
    else single = promote(single ?? dtype, dtype);
  }
  const dtype = (ranked && (!single || DTYPES[single].kind <= DTYPES[ranked].kind) ? ranked : single) ?? "float32";
  if (isFloat(dtype)) return dtype;
  return formula.needsFloat || (dtype === "bool" && formula.constants.length > 0) ? "float32" : dtype;
}

function computeType(inputs: readonly View[], output: View, formula: Formula): ComputeType {
  if (output.dtype === "float64" || (inputs.length === 0 && output.dtype !== "bool"))
    return DTYPES[output.dtype].computesIn;
  if (inputs.every(({ dtype }) => dtype === "float32")) return "float32";
  const specs = inputs.map(({ layout, dtype }) => ({ shape: layout.shape, dtype }));
  return DTYPES[operandType(specs, formula)].computesIn;
}
