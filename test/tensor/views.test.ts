import { inspect } from "node:util";
import fc from "fast-check";
import { attention } from "ossicle/nn";
import { ones, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { failure, scoped } from "../support/check.ts";

const count = (shape) => shape.reduce((a, b) => a * b, 1);
const positionsIn = (shape) =>
  shape.reduce((all, size) => all.flatMap((head) => Array.from({ length: size }, (_, i) => [...head, i])), [[]]);

/** A tensor as a shape and a function from a position to its value, which is all that a view may depend on. */
const valuesOf = ({ shape, at }) => positionsIn(shape).map(at);
function fromValues(shape, values) {
  return { shape, at: (position) => values[position.reduce((flat, index, axis) => flat * shape[axis] + index, 0)] };
}

/** Each takes a tensor, its naive twin and some random numbers, and gives the next pair. */
const STEPS = [
  (x, { shape, at }, picks) => {
    const axes = [...shape.keys()].sort((a, b) => picks[a] - picks[b]);
    return [
      x.permute(axes),
      { shape: axes.map((axis) => shape[axis]), at: (p) => at(shape.map((_, axis) => p[axes.indexOf(axis)])) },
    ];
  },
  (x, { shape, at }, [a, b, c]) => {
    const [axis, step] = [a % shape.length, [1, 2, -1, -2][c % 4]];
    const start = b % shape[axis];
    const length = Math.ceil((step > 0 ? shape[axis] - start : start + 1) / Math.abs(step));
    const twin = { shape: shape.with(axis, length), at: (p) => at(p.with(axis, start + p[axis] * step)) };
    return [x.slice(...new Array(axis).fill(null), [start, null, step]), twin];
  },
  (x, { shape, at }, [a]) => {
    if (shape.length > 3) return [x.slice(-1), { shape: shape.slice(1), at: (p) => at([shape[0] - 1, ...p]) }];
    const stretched = shape.toSpliced(a % shape.length, 0, 2);
    return [
      x.unsqueeze(a % shape.length).expand(stretched),
      { shape: stretched, at: (p) => at(p.toSpliced(a % shape.length, 1)) },
    ];
  },
  (x, twin, [a]) => {
    const total = count(twin.shape);
    const divisors = Array.from({ length: total }, (_, index) => index + 1).filter((size) => total % size === 0);
    const rows = divisors[a % divisors.length];
    return [x.reshape([rows, -1]), fromValues([rows, total / rows], valuesOf(twin))];
  },
];

test("random chains of views, and sums and maxima of them, equal a naive reference", () => {
  const shapes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 3 });
  const picks = fc.array(fc.nat(1000), { minLength: 4, maxLength: 4 });
  const chains = fc.array(fc.tuple(fc.constantFrom(...STEPS), picks), { maxLength: 5 });
  const check = (shape, chain, dtype, pick) => {
    const values = Array.from({ length: count(shape) }, (_, index) => (index * 37) % 101);
    let [x, twin] = [tensor(values, { shape, dtype }), fromValues(shape, values)];
    for (const [step, numbers] of chain) [x, twin] = step(x, twin, numbers);
    expect([x.shape, [...x.data()]]).toEqual([twin.shape, valuesOf(twin)]);

    const axis = pick % x.ndim;
    const lines = positionsIn(twin.shape.with(axis, 1)).map((p) =>
      Array.from({ length: x.size(axis) }, (_, i) => twin.at(p.with(axis, i))),
    );
    expect([...x.sum(axis).data()]).toEqual(lines.map((line) => line.reduce((a, b) => a + b)));
    expect([...x.max(axis).data()]).toEqual(lines.map((line) => Math.max(...line)));
    expect([...x.argmax(axis).data()]).toEqual(lines.map((line) => line.indexOf(Math.max(...line))));
    expect([...x.min(axis).data()]).toEqual(lines.map((line) => Math.min(...line)));
    expect([...x.argmin(axis).data()]).toEqual(lines.map((line) => line.indexOf(Math.min(...line))));
    expect(x.sum().item()).toBe(valuesOf(twin).reduce((a, b) => a + b));
  };
  const dtypes = fc.constantFrom("float32", "float64", "int32", "uint8");
  fc.assert(fc.property(shapes, chains, dtypes, fc.nat(), scoped(check)), { numRuns: 300 });
});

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
