import { runToEnd, type Steps } from "../core/steps.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";
import { Module } from "./module.js";

/** A module or a function, from one tensor to another. */
export type Stage = Pick<Sequential, "call"> | ((x: Tensor) => Tensor);

/**
 * Calls each stage on the result of the one before. As in PyTorch, their parameters are named by position.
 *
 * @example
 * const model = new Sequential(new Linear(4, 8), (x) => x.relu(), new Linear(8, 2));
 * Object.keys(model.stateDict()); // ["0.weight", "0.bias", "2.weight", "2.bias"]
 */
export class Sequential extends Module {
  /** The stage at a position. */
  readonly [position: number]: Stage;
  private readonly length: number;

  constructor(...stages: Stage[]) {
    super();
    this.length = stages.length;
    Object.assign(this, stages);
  }

  /** The last stage's result. */
  forward(x: Tensor): Tensor {
    let result = x;
    for (let position = 0; position < this.length; position++) result = runStage(this[position], result);
    return result;
  }
}

/** For stages that each give a new tensor and hold on to none: frees each result as soon as the next has used it. */
export function inSequence(stages: readonly Stage[], input: Tensor): Tensor {
  return scope(() => runToEnd(stageByStage(stages, input)));
}

/** The same with a step for each stage, in the caller's scope. */
export function* stageByStage(stages: readonly Stage[], input: Tensor): Steps<Tensor> {
  let x = input;
  for (const stage of stages) {
    yield;
    const result = scope(() => runStage(stage, x));
    if (x !== input) x.dispose();
    x = result;
  }
  return x;
}

const runStage = (stage: Stage, x: Tensor): Tensor => (typeof stage === "function" ? stage(x) : stage.call(x));
