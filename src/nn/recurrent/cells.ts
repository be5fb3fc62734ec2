/** The elementwise part of a recurrent step. Gates are in PyTorch's order. */
import type { Expr } from "../../core/expr.js";
import { Formula } from "../../core/formula.js";

export interface Cell {
  readonly name: string;
  readonly gates: number;
  /**
   * A formula for each state, the hidden one first. They take the gates' parts from the input, then their parts from
   * the hidden state, and then the states before.
   */
  readonly next: readonly Formula[];
}

type Step = (fromInput: Expr[], fromHidden: Expr[], states: Expr[]) => Expr[];

function cell(name: string, gates: number, states: number, step: Step): Cell {
  const next = Array.from({ length: states }, (_, state) =>
    Formula.trace(2 * gates + states, (...all) => step(all.splice(0, gates), all.splice(0, gates), all)[state]),
  );
  return { name, gates, next };
}

export const LSTM_CELL: Cell = cell("LSTM", 4, 2, (fromInput, fromHidden, [, memory]) => {
  const [input, forget, candidate, output] = fromInput.map((part, gate) => part.add(fromHidden[gate]));
  const updated = forget.sigmoid().mul(memory).add(input.sigmoid().mul(candidate.tanh()));
  return [output.sigmoid().mul(updated.tanh()), updated];
});

export const GRU_CELL: Cell = cell("GRU", 3, 1, (fromInput, fromHidden, [hidden]) => {
  const [reset, update] = [0, 1].map((gate) => fromInput[gate].add(fromHidden[gate]).sigmoid());
  const candidate = fromInput[2].add(reset.mul(fromHidden[2])).tanh();
  return [candidate.add(update.mul(hidden.sub(candidate)))];
});
