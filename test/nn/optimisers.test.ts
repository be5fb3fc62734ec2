import { AdamW, clipGradNorm, cosineSchedule, Linear, linear, linearSchedule, SGD } from "ossicle/nn";
import { memory, ones, rand, scope } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { readTensors } from "../support/files.ts";

const pytorch = readTensors("optimisers.safetensors");

/** The twin of the table in reference/operations.py. */
const OPTIMISERS = {
  sgd: (parameters) => new SGD(parameters, { learningRate: 0.1 }),
  sgdMomentum: (parameters) => new SGD(parameters, { learningRate: 0.1, momentum: 0.9, weightDecay: 0.05 }),
  adamW: (parameters) => new AdamW(parameters, { learningRate: 0.05 }),
};

test.each(
  Object.keys(OPTIMISERS).flatMap((name) => [
    [name, "float32", 1e-5],
    [name, "float64", 1e-12],
  ]),
)(
  "ten clipped steps of %s in %s follow PyTorch",
  scoped((name, dtype, tolerance) => {
    const [weight, x] = [pytorch.tensor("weight", { dtype, requiresGrad: true }), pytorch.tensor("x", { dtype })];
    using optimiser = OPTIMISERS[name]([weight]);
    for (let step = 0; step < 10; step++) {
      optimiser.zeroGrad();
      linear(x, weight).sin().sum().backward();
      clipGradNorm([weight], 3);
      optimiser.step();
    }
    expectClose(weight, pytorch.tensor(name), tolerance);
  }),
);

test("a long training loop holds live bytes flat, and learns", () => {
  using layer = new Linear(3, 1);
  using optimiser = new AdamW(layer.parameters(), { learningRate: 0.01, weightDecay: 0 });
  const held = new Set();
  for (let step = 0; step < 10_000; step++) {
    scope(() => {
      const x = rand([8, 3], { seed: step });
      const error = layer.call(x).sub(x.sum(1, { keepDims: true }));
      error.mul(error).mean().backward();
    });
    optimiser.step();
    optimiser.zeroGrad();
    held.add(memory().liveBytes);
  }
  expect(held.size).toBe(1);
  expectClose(layer.weight, [1, 1, 1], 0.05);
});

test.each([
  ["linear", linearSchedule],
  ["cosine", cosineSchedule],
])("the %s schedule is transformers'", (name, create) => {
  const schedule = create({ peak: 0.5, warmupSteps: 3, totalSteps: 11 });
  expectClose([...pytorch.values(name).keys()].map(schedule), pytorch.values(name), 1e-15);
});

test(
  "an optimiser that loads another's state carries on as that one would, schedule included",
  scoped(() => {
    const learningRate = linearSchedule({ peak: 0.1, warmupSteps: 2, totalSteps: 9 });
    const [first, second] = [0, 1].map(() => ones([3], { requiresGrad: true }));
    using original = new AdamW([first], { learningRate });
    using resumed = new AdamW([second], { learningRate });
    function train(weight, optimiser) {
      for (let step = 0; step < 4; step++) {
        weight.pow(3).sum().backward();
        optimiser.step();
        optimiser.zeroGrad();
      }
    }
    train(first, original);
    second.detach().copy_(first.detach());
    resumed.loadStateDict(original.stateDict());
    train(first, original);
    train(second, resumed);
    expect(second.toArray()).toEqual(first.toArray());
  }),
);

test(
  "a computed tensor, which would never be trained, is refused",
  scoped(() =>
    expect(() => new SGD([ones([1], { requiresGrad: true }).mul(2)])).toThrow(failure("NO_GRADIENT", /computed/)),
  ),
);
