/**
 * The loop of a recurrent layer, as one operation on the tape. So the weights' gradient is one GEMM over all steps, and
 * the cell's derivatives are computed for all steps at once.
 */
import { workingFloat } from "../../core/dtype.js";
import { ADD, Formula } from "../../core/formula.js";
import { allAxes, product } from "../../core/shape.js";
import { releaseTemporaries } from "../../core/temporaries.js";
import { splitAxis, subview, transposed, type View } from "../../core/view.js";
import { map } from "../../ops/map/map.js";
import { mapInto } from "../../ops/map/write.js";
import { matmul } from "../../ops/matmul/matmul.js";
import { PackedWeights } from "../../ops/matmul/packed-weights.js";
import { type GradientContext, type Op, onBothDevices, sharedFloatType } from "../../ops/op.js";
import { concat, stack } from "../../tensor/combine.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { prepacked } from "../packing.js";
import type { Cell } from "./cells.js";

/** Over so many steps, packing the weights once costs less than it saves. */
const MIN_STEPS_TO_PACK = 8;
const WITH_BIAS = { epilogue: ADD, parts: { hasBias: true, activation: undefined } };

/**
 * Takes the input's part of the gates `[steps, batch, gates * width]`, the first states `[states, batch, width]`, and the
 * hidden state's weight and optional bias. Gives `[steps, states, batch, width]`, and the hidden state's part of the
 * gates.
 */
export const recurrence: Op<Cell> = {
  name: "recurrence",

  infer(inputs, { name }) {
    const [[fromInput, initial], dtype] = [inputs, sharedFloatType(name, inputs)];
    return [
      { shape: [fromInput.shape[0], ...initial.shape], dtype },
      { shape: fromInput.shape, dtype },
    ];
  },

  ...onBothDevices(run),

  arithmetic: ([fromInput, , { shape }]) => ({
    detail: shape.join(" x "),
    flops: 2 * product(fromInput.shape) * shape[1],
  }),

  gradient: { saves: ({ length }) => [0, 1, 2, length, length + 1], backward },
};

function run(inputs: readonly View[], [states, fromHidden]: readonly View[], { gates, next }: Cell): void {
  const [fromInput, initial, weight, ...bias] = inputs;
  using packed = suitsPacking(weight, states.layout.shape[0]) ? prepacked(weight) : undefined;
  const factor = transposed(packed ?? weight);
  const multiply = matmul[states.storage.device] as typeof matmul.cpu;
  const byGate = [fromInput, fromHidden].flatMap((all) =>
    allAxes(gates).map((gate) => subview(splitAxis(all, 2, gates), 2, gate)),
  );
  const byState = next.map((_, state) => subview(states, 1, state));
  let before = next.map((_, state) => subview(initial, 0, state));
  for (let step = 0; step < states.layout.shape[0]; step++) {
    const atStep = (view: View): View => subview(view, 0, step);
    multiply([before[0], factor, ...bias], [atStep(fromHidden)], bias.length > 0 ? WITH_BIAS : {});
    const operands = [...byGate.map(atStep), ...before];
    before = byState.map(atStep);
    for (const [state, formula] of next.entries()) mapInto(before[state], operands, formula);
    releaseTemporaries();
  }
}

const suitsPacking = ({ dtype, storage }: View, steps: number): boolean =>
  steps >= MIN_STEPS_TO_PACK && dtype === "float32" && storage.device === "cpu" && !(storage instanceof PackedWeights);

/** Backpropagation through time. */
function backward({ upstream, saved, needed, attrs: cell, apply }: GradientContext<Cell>): (Tensor | undefined)[] {
  const { gates, next } = cell;
  const [fromInput, initial, weight, states, fromHidden, g] = [
    ...saved.slice(0, 3),
    ...saved.slice(-2),
    upstream[0],
  ].map((each) => each.cast(workingFloat(each.dtype)));
  const [steps, , batch, width] = states.shape;
  const before = concat([initial.unsqueeze(0), states.narrow(0, 0, steps - 1)]);
  const operands = [
    ...[fromInput, fromHidden].flatMap((all) => all.split(width, 2)),
    ...next.map((_, state) => before.slice(null, state)),
    g.slice(0, 0, 0, 0).map(() => 1),
  ];
  // For each state, its derivatives by the cell's operands: `[steps, batch, operands, width]`.
  const jacobians = next.map((formula) =>
    scope(() =>
      stack(
        formula
          .gradients(operands.length - 1)
          .map((derivative) => apply(map, operands, { formula: derivative ?? Formula.constant(0) })[0]),
        2,
      ),
    ),
  );
  const dot = Formula.trace(2 * next.length, (...factors) =>
    next.map((_, state) => factors[state].mul(factors[next.length + state])).reduce((a, b) => a.add(b)),
  );

  // In this order in memory, the GEMM reads the weights where they lie.
  const backWeight = weight.transpose(0, 1).contiguous().transpose(0, 1);
  const byStep: Tensor[] = [];
  let carried = initial.map(() => 0);
  for (let step = steps - 1; step >= 0; step--) {
    [byStep[step], carried] = scope(() => {
      const total = g.slice(step).add(carried).unsqueeze(2);
      const factors = [...next.map((_, state) => total.slice(state)), ...jacobians.map((each) => each.slice(step))];
      const [gradOperands] = apply(map, factors, { formula: dot });
      const gradBefore = gradOperands.slice(null, [2 * gates]).transpose(0, 1);
      gradBefore.slice(0).add_(gradOperands.narrow(1, gates, gates).flatten(1).matmul(backWeight));
      return [gradOperands, gradBefore];
    });
  }
  const [gradFromInput, gradFromHidden] = stack(byStep)
    .split([gates, gates, next.length], 2)
    .map((part) => part.flatten(2));
  const rows = gradFromHidden.reshape([steps * batch, gates * width]);
  const gradWeight = needed[2] ? rows.transpose(0, 1).matmul(before.slice(null, 0).flatten(0, 1)) : undefined;
  return [gradFromInput, carried, gradWeight, ...needed.slice(3).map(() => gradFromHidden)];
}
