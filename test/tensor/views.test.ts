import { inspect } from "node:util";
import fc from "fast-check";
import { attention } from "ossicle/nn";
import { ones, tensor, tril, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import {
  chainsOf,
  count,
  elementsOf,
  expand,
  follow,
  fromElements,
  linesOf,
  permute,
  reshape,
  slice,
} from "../support/naive.ts";

test("random chains of views, and reductions and scans of them, equal a naive reference", () => {
  const shapes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 3 });
  const check = (shape, chain, dtype, pick) => {
    const values = Array.from({ length: count(shape) }, (_, index) => (index * 37) % 101);
    const [x, twin] = follow(chain, tensor(values, { shape, dtype }), fromElements(shape, values));
    expect([x.shape, [...x.data()]]).toEqual([twin.shape, elementsOf(twin)]);

    const axis = pick % x.ndim;
    const lines = linesOf(twin, axis);
    const sum = (line) => line.reduce((a, b) => a + b);
    expect([...x.sum(axis).data()]).toEqual(lines.map(sum));
    expect([...x.max(axis).data()]).toEqual(lines.map((line) => Math.max(...line)));
    expect([...x.argmax(axis).data()]).toEqual(lines.map((line) => line.indexOf(Math.max(...line))));
    expect([...x.min(axis).data()]).toEqual(lines.map((line) => Math.min(...line)));
    expect([...x.argmin(axis).data()]).toEqual(lines.map((line) => line.indexOf(Math.min(...line))));
    expect(x.sum().item()).toBe(sum(elementsOf(twin)));
    expect(linesOf(fromElements(x.shape, x.cumsum(axis).data()), axis)).toEqual(
      lines.map((line) => line.map((_, index) => sum(line.slice(0, index + 1)))),
    );

    const chosen = [pick % x.size(axis), 0, pick % x.size(axis)];
    const selected = x.indexSelect(axis, tensor(chosen, { dtype: "int32" }));
    expect(linesOf(fromElements(selected.shape, selected.data()), axis)).toEqual(
      lines.map((line) => chosen.map((index) => line[index])),
    );
  };
  const dtypes = fc.constantFrom("float32", "float64", "int32", "uint8");
  const chains = chainsOf([permute, slice, expand, reshape], 5);
  fc.assert(fc.property(shapes, chains, dtypes, fc.nat(), scoped(check)), { numRuns: 300 });
});

test("a permute of any rank and dtype, also with a cast or a function, moves each element to its place", () => {
  const sizes = fc.constantFrom(1, 2, 3, 5, 16, 19, 67, 131, 521);
  const shapes = fc.array(sizes, { minLength: 2, maxLength: 5 }).filter((shape) => count(shape) < 80_000);
  const dtypes = fc.constantFrom("float32", "float64", "float16", "bfloat16", "int32", "uint8");
  const check = (shape, order, dtype, otherType) => {
    const values = Float64Array.from({ length: count(shape) }, (_, index) => index % 251);
    const [x, twin] = permute(tensor(values, { shape, dtype }), fromElements(shape, values), order);
    const expected = elementsOf(twin);
    expectClose(x.contiguous(), expected, 0);
    expectClose(x.cast(otherType), expected, 0);
    expectClose(
      x.map((value) => value.neg().add(255)),
      expected.map((value) => 255 - value),
      0,
    );
    expectClose(
      zeros(x.shape.toReversed(), { dtype: otherType })
        .permute([...x.shape.keys()].reverse())
        .copy_(x),
      expected,
      0,
    );
  };
  fc.assert(fc.property(shapes, fc.array(fc.nat(), { minLength: 5 }), dtypes, dtypes, scoped(check)));
});

test(
  "reduce keeps the order of the elements, and uses its initial value once",
  scoped(() => {
    const lastNonZero = (a, b) => b.select(b, a);
    for (const length of [0, 1, 2, 17, 18, 4097, 70_001]) {
      const values = Array.from({ length: 5 * length }, (_, index) => (index % 7 < 3 ? index : 0));
      for (const [shape, axis] of [
        [[5, length], 1],
        [[length, 5], 0],
      ]) {
        const lines = linesOf(fromElements(shape, values), axis);
        for (const options of [{ dtype: "int32" }, { dtype: "float64" }, { requiresGrad: true }]) {
          const x = tensor(values, { shape, ...options });
          expect(x.reduce(lastNonZero, -1, axis).toArray()).toEqual(lines.map((line) => line.findLast(Boolean) ?? -1));
          expect(x.reduce(lastNonZero, -1).item()).toBe(values.findLast(Boolean) ?? -1);
        }
      }
    }
    expect(
      ones([9000])
        .reduce((a, b) => a.add(b), 10)
        .item(),
    ).toBe(9010);
  }),
);

test(
  "an index that is out of range, or not an integer, is refused",
  scoped(() => {
    const x = zeros([2, 3]);
    for (const index of [3, -1]) {
      const indices = tensor([[0, index]], { dtype: "int32" });
      const outside = failure("INVALID_ARGUMENT", new RegExp(`index ${index} is outside an axis of length 3`));
      expect(() => x.gather(1, indices)).toThrow(outside);
      expect(() => x.indexSelect(1, indices.flatten())).toThrow(outside);
      expect(() => x.scatterAdd(1, indices, ones([1, 2]))).toThrow(outside);
    }
    expect(() => x.gather(1, zeros([1, 1]))).toThrow(failure("DTYPE_MISMATCH", /int32/));
    expect(() => x.gather(1, zeros([3, 1], { dtype: "int32" }))).toThrow(failure("SHAPE_MISMATCH"));
  }),
);

test(
  "equal and allClose treat NaN, infinities and shapes as PyTorch does",
  scoped(() => {
    const x = tensor([1, Infinity, NaN]);
    expect([x.equal(x), x.allClose(x), x.allClose(x, { equalNan: true })]).toEqual([false, false, true]);
    expect([ones([2]).equal(ones([1])), ones([2]).allClose(ones([1]))]).toEqual([false, true]);
    expect([tensor(1e30).allClose(tensor(Infinity)), tensor(1.00002).allClose(tensor(1))]).toEqual([false, false]);
  }),
);

test(
  "slices of one tensor have their own offsets",
  scoped(() => {
    const x = zeros([3, 4]);
    expect([x.slice([1], [2]).offset, x.slice([1], [0]).offset]).toEqual([6, 4]);
  }),
);

test.each([[[0, 1]], [[0, 1, 1]], [[0, 1, 3]]])(
  "rank 3 cannot be permuted by %j",
  scoped((axes) => expect(() => zeros([2, 3, 4]).permute(axes)).toThrow(failure("SHAPE_MISMATCH"))),
);

test(
  "rank 0 and empty axes work",
  scoped(() => {
    expect(tensor(3).add(1).sum().item()).toBe(4);
    expect(zeros([0, 3]).sum(0).toArray()).toEqual([0, 0, 0]);
    expect(
      zeros([2, 0])
        .matmul(zeros([0, 1]))
        .toArray(),
    ).toEqual([[0], [0]]);
    expect(() => zeros([0]).max()).toThrow(failure("SHAPE_MISMATCH", /empty/));
  }),
);

test(
  "long sums lose nothing, along either axis",
  scoped(() => {
    expect(ones([20_000_000]).sum().item()).toBe(20_000_000);
    expect(ones([1, 5]).expand([20_000_000, 5]).sum(0).toArray()).toEqual(new Array(5).fill(20_000_000));
    expect(ones([20_000_000]).cumsum(0).slice(-1).item()).toBe(20_000_000);
    expect(
      tensor([1, 2, 3, 4, 5, 6], { shape: [2, 3] })
        .sum(0)
        .toArray(),
    ).toEqual([5, 7, 9]);
  }),
);

test(
  "NaN is the largest value, and the first of equals wins",
  scoped(() => {
    expect(tensor([9, 1, 1, 1, 1, NaN, NaN]).argmax().item()).toBe(5);
    expect([tensor([-3, -1]).max().item(), tensor([2, 3]).prod().item()]).toEqual([-1, 6]);
    expect(tensor([-Infinity, -Infinity]).argmax().item()).toBe(0);
  }),
);

test("ragged data is refused", () => {
  expect(() => tensor([[1, 2], [3]])).toThrow(failure("SHAPE_MISMATCH"));
  expect(() => tensor([1, "2"])).toThrow(failure("INVALID_ARGUMENT"));
});

test(
  "an option that would be ignored, and a view too large to index, are refused",
  scoped(() => {
    const x = ones([1, 1, 1, 1]);
    for (const mistake of [
      () => x.sum(1, { keepdim: true }),
      () => x.sum(1, true),
      () => tensor([1, 2], [2, 1]),
      () => attention(x, x, x, { isCausal: true }),
    ]) {
      expect(mistake).toThrow(failure("INVALID_ARGUMENT", /option/));
    }
    expect(() => ones([1]).expand([2 ** 32])).toThrow(failure("OUT_OF_MEMORY"));
  }),
);

test(
  "tensors print as in NumPy",
  scoped(() => {
    expect(
      inspect(
        tensor([
          [1, -2.5],
          [30, 1 / 3],
        ]),
      ),
    ).toBe("tensor([[      1,    -2.5],\n        [     30, 0.33333]], shape=[2, 2], dtype=float32)");
    expect(`${zeros([2000], { dtype: "int32" })}`).toBe("tensor([0, 0, 0, ..., 0, 0, 0], shape=[2000], dtype=int32)");
  }),
);

test(
  "rank 0 takes axis 0 and -1, as in PyTorch",
  scoped(() => {
    const x = tensor(3);
    const results = [
      x.sum(0),
      x.max(-1),
      x.mean([0]),
      x.flip(0),
      x.squeeze(0),
      x.transpose(0, -1),
      x.cumsum(0),
      x.argmax(0),
    ];
    expect(results.map((each) => each.toArray())).toEqual([3, 3, 3, 3, 3, 3, 3, 0]);
    expect(() => x.sum(1)).toThrow(failure("SHAPE_MISMATCH"));
  }),
);

test(
  "a habit from PyTorch that JavaScript would pass over is refused",
  scoped(() => {
    const x = ones([1, 1]);
    const habits = [
      () => x.flip(0, 1),
      () => x.add_(x, { alpha: 2 }),
      () => x.gelu("tanh"),
      () => x.reshape(1, 1),
      () => tril(x, { diagonal: 1 }),
      () => x < 2,
    ];
    for (const habit of habits) expect(habit).toThrow(failure("INVALID_ARGUMENT"));
  }),
);
