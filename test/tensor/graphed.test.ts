import { Embedding } from "ossicle/nn";
import { arange, memory, scope, setThreads } from "ossicle/tensor";
import { expect, test } from "vitest";
import { threadCount } from "../../dist/cpu/thread-count.js";
import { eagerly, GraphedFunction } from "../../dist/tensor/graphed.js";
import { failure } from "../support/check.ts";

test("a graph is captured once for each size, and its replays see new values", () => {
  let captures = 0;
  using graphed = new GraphedFunction((x, y) => {
    captures++;
    return [x.mul(y).cumsum(0), x.topk(1).indices];
  });
  const run = (x, y) =>
    scope(() => graphed.call(Float32Array.from(x), Float32Array.from(y)).map((output) => output.toArray()));
  expect(run([1, 2], [3, 4])).toEqual([[3, 11], [1]]);
  expect(run([5, 1, 1], [1, 2, 3])).toEqual([[5, 7, 10], [0]]);
  expect(run([7, 2], [1, -1])).toEqual([[7, 5], [0]]);
  expect(captures).toBe(2);
});

test("another thread count takes another capture, since scratch is for each thread", () => {
  let captures = 0;
  using graphed = new GraphedFunction((x) => [x.mul(++captures)]);
  const before = threadCount();
  for (const threads of [1, 3, 1]) {
    setThreads(threads);
    scope(() => void graphed.call(Float32Array.of(1)));
  }
  setThreads(before);
  expect(captures).toBe(2);
});

test("a replay checks its indices again", () => {
  const embedding = new Embedding(3, 2);
  using graphed = new GraphedFunction((tokens) => [embedding.call(tokens)]);
  const run = (token) => scope(() => graphed.call(Int32Array.of(token))[0].data());
  run(0);
  expect(run(2)).toEqual(scope(() => embedding.weight.slice(2).data()));
  expect(() => run(3)).toThrow(/3/);
  embedding.dispose();
});

test.each([-1, 3])("among many indices, %i is refused as it is among few", (outside) => {
  using graphed = new GraphedFunction((indices) => [arange(3).indexSelect(0, indices)]);
  const run = (last) => scope(() => graphed.call(new Int32Array(1001).fill(last, -1))[0].sum().item());
  expect(run(2)).toBe(2);
  expect(() => run(outside)).toThrow(String(outside));
});

test("an eager part runs on each replay, between the kernels around it", () => {
  let runs = 0;
  using graphed = new GraphedFunction((x) => [eagerly([x.add(1)], (y) => y.mul(++runs)).neg()]);
  const results = [1, 2, 3].map((value) => scope(() => graphed.call(Float32Array.of(value))[0].item()));
  expect(results).toEqual([-2, -6, -12]);
});

test("a function that reads its values is refused, and holds nothing", () => {
  const before = memory().liveBytes;
  using graphed = new GraphedFunction((x) => [x.mul(x.sum().item())]);
  expect(() => graphed.call(Float32Array.of(1))).toThrow(failure("INTERNAL", /host access/));
  expect(memory().liveBytes).toBe(before);
});
