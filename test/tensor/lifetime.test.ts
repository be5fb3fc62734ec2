import { Linear, Module } from "ossicle/nn";
import { keep, memory, noGrad, ones, scope, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { apply } from "../../dist/tensor/tensor.js";
import { failure, scoped } from "../support/check.ts";
import { script } from "../support/command.ts";

test("a scope frees all but what is returned or kept", () => {
  const before = memory().liveBytes;
  let kept, lost;
  const { nested } = scope(() => {
    lost = ones([100]);
    kept = keep(ones([10]));
    return { nested: [lost.slice([0, 5]).clone()] };
  });
  expect(memory().liveBytes - before).toBe(4 * 15);
  expect(() => lost.data()).toThrow(failure("DISPOSED", /keep\(\)/));
  for (const x of [kept, kept, ...nested]) x.dispose();
});

test("a scope frees its tensors when it throws, and refuses a promise", () => {
  expect(() => scope(() => ones([3]).add(ones([4])))).toThrow(failure("SHAPE_MISMATCH"));
  expect(() => scope(async () => ones([3]))).toThrow(failure("INVALID_ARGUMENT", /promise/));
  expect(() => noGrad(async () => {})).toThrow(failure("INVALID_ARGUMENT", /promise/));
});

test("a view keeps its storage alive", () => {
  const x = tensor([1, 2, 3]);
  using view = x.slice([1]);
  x.dispose();
  expect(view.toArray()).toEqual([2, 3]);
});

test("a forgotten tensor is freed after a collection", async () => {
  const { stdout } = await script(
    `import { memory, ones } from "ossicle/tensor";
     ones([1000]);
     while (memory().liveBytes > 0) await new Promise((resolve) => setTimeout(resolve, 1, gc()));
     console.log(memory().peakBytes);`,
    { env: { NODE_OPTIONS: "--expose-gc" } },
  );
  expect(stdout).toBe("4000\n");
});

test("a tensor too large for the heap is refused, and the heap still works", () => {
  expect(() => zeros([2 ** 30, 1], { dtype: "float64" })).toThrow(failure("OUT_OF_MEMORY", /scope\(\)/));
  expect(scope(() => ones([3]).sum().item())).toBe(3);
});

test("a forward pass without backward leaves nothing behind", () => {
  using x = ones([100], { requiresGrad: true });
  const before = memory().liveBytes;
  scope(() => void x.mul(x).exp().max());
  expect(memory().liveBytes).toBe(before);
});

test("gradients add up, outlive the scope that made them, and go with their parameter", () => {
  using x = tensor([1, 2], { requiresGrad: true });
  for (let pass = 0; pass < 2; pass++) scope(() => x.mul(x).sum().backward());
  expect(x.grad.toArray()).toEqual([4, 8]);
});

test(
  "two parameters never share one gradient's storage",
  scoped(() => {
    const [a, b] = [ones([2], { requiresGrad: true }), ones([2], { requiresGrad: true })];
    a.add(b).backward(tensor([3, 4]));
    expect([a.grad.toArray(), a.grad.storage === b.grad.storage]).toEqual([[3, 4], false]);
  }),
);

test(
  "a graph deeper than the stack is walked and freed",
  scoped(() => {
    const x = tensor(1, { requiresGrad: true });
    let y = x;
    for (let step = 0; step < 100_000; step++) y = y.add(1);
    y.backward();
    expect([y.item(), x.grad.item()]).toEqual([100_001, 1]);
  }),
);

test(
  "backward says what stands in its way, and then changes no gradient",
  scoped(() => {
    const x = ones([2], { requiresGrad: true });
    const opaque = { name: "opaque", infer: ([{ shape, dtype }]) => [{ shape, dtype }], cpu() {} };
    expect(() => apply(opaque, [x])[0].add(x).sum().backward()).toThrow(failure("NO_GRADIENT", /opaque/));
    expect(x.grad).toBeUndefined();
    expect(() => noGrad(() => x.sum()).backward()).toThrow(failure("NO_GRADIENT", /requiresGrad/));
    expect(() => x.mul(2).backward()).toThrow(failure("SHAPE_MISMATCH", /upstream/));
    const loss = x.mul(x).sum();
    loss.backward(undefined, { retainGraph: true });
    loss.backward();
    expect(() => loss.backward()).toThrow(failure("NO_GRADIENT", /retainGraph/));
  }),
);

test("a module owns its parameters, and its call frees what is between input and result", () => {
  class Stack extends Module {
    layers = [new Linear(3, 5), new Linear(5, 2, { bias: false })];
    forward(x) {
      return this.layers[1].call(this.layers[0].call(x).relu());
    }
  }
  using stack = scope(() => new Stack());
  expect(Object.keys(stack.stateDict())).toEqual(["layers.0.weight", "layers.0.bias", "layers.1.weight"]);
  using x = ones([7, 3]);
  const before = memory().liveBytes;
  using y = noGrad(() => stack.call(x));
  expect([y.shape, memory().liveBytes - before]).toEqual([[7, 2], 7 * 2 * 4]);
});
