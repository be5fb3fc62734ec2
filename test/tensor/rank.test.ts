import fc from "fast-check";
import { arange, randn, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { chainsOf, count, expand, follow, fromElements, linesOf, permute, slice } from "../support/naive.ts";

/** JavaScript's sort is stable. */
function ranking(line, largest) {
  const compare = (a, b) => Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || Number(a > b) - Number(a < b);
  return [...line.keys()].sort((i, j) => (largest ? compare(line[j], line[i]) : compare(line[i], line[j])));
}

function expectRanked(x, k, axis, largest) {
  const linesIn = (each) => linesOf(fromElements(each.shape, each.data()), axis);
  const { values, indices } = x.topk(k, { axis, largest });
  const lines = linesIn(x);
  const expected = lines.map((line) => ranking(line, largest).slice(0, k));
  expect([values.dtype, indices.dtype, indices.shape]).toEqual([x.dtype, "int32", x.shape.with(axis, k)]);
  expectClose(linesIn(indices).flat(), expected.flat(), 0);
  expectClose(
    linesIn(values).flat(),
    expected.flatMap((order, row) => order.map((index) => lines[row][index])),
    0,
  );
}

const SPECIAL = [
  0,
  -0,
  1,
  1 + 2 ** -40,
  -1,
  -1 - 2 ** -40,
  1e-42,
  NaN,
  -NaN,
  Infinity,
  -Infinity,
  2 ** 31 - 1,
  -(2 ** 31),
];

test("top-k along any axis of any view, in any dtype, equals a stable sort", () => {
  const shapes = fc.tuple(
    fc.integer({ min: 1, max: 3 }),
    fc.integer({ min: 1, max: 300 }),
    fc.integer({ min: 1, max: 5 }),
  );
  const palettes = fc.array(fc.oneof(fc.constantFrom(...SPECIAL), fc.double({ min: -300, max: 300 })), {
    minLength: 1,
    maxLength: 200,
    size: "max",
  });
  const dtypes = fc.constantFrom("float32", "float64", "float16", "bfloat16", "int32", "uint8", "bool");
  const check = (shape, palette, dtype, chain, pick, largest) => {
    const values = Array.from({ length: count(shape) }, (_, index) => palette[(index * index + pick) % palette.length]);
    const [x] = follow(chain, tensor(values, { shape, dtype }), fromElements(shape, values));
    for (const axis of x.shape.keys()) expectRanked(x, 1 + (pick % x.size(axis)), axis, largest);
  };
  const chains = chainsOf([permute, slice, expand], 2);
  fc.assert(fc.property(shapes, palettes, dtypes, chains, fc.nat(1000), fc.boolean(), scoped(check)), { numRuns: 200 });
});

const LENGTH = 50_257;
const ORDERS = {
  random: (dtype) => randn([LENGTH], { seed: 1, dtype }),
  ascending: (dtype) => arange(LENGTH, { dtype }),
  equal: (dtype) => zeros([LENGTH], { dtype }),
  sawtooth: (dtype) => arange(LENGTH, { dtype }).map((index) => index.sub(index.div(1000).floor().mul(1000))),
};

test.each(
  Object.keys(ORDERS).flatMap((order) => [
    [order, "float32"],
    [order, "float64"],
  ]),
)(
  "a long %s row in %s is ranked for any k",
  scoped((order, dtype) => {
    const x = ORDERS[order](dtype);
    for (const largest of [true, false]) {
      const expected = ranking([...x.data()], largest);
      for (const k of [1, 50, 390, 400, 25_000]) expectClose(x.topk(k, { largest }).indices, expected.slice(0, k), 0);
      expectClose(x.sort({ descending: largest }).indices, expected, 0);
    }
  }),
);

test(
  "ties go to the lower index, NaN is the largest, k may be 0 and may not exceed the axis",
  scoped(() => {
    expect(tensor([5, 5, 5]).topk(2).indices.toArray()).toEqual([0, 1]);
    expect(tensor([9, NaN, 1]).topk(2).indices.toArray()).toEqual([1, 0]);
    expect(zeros([2, 3]).topk(0).values.shape).toEqual([2, 0]);
    expect([zeros([2, 0]).sort().indices.shape, tensor(4).sort().values.toArray()]).toEqual([[2, 0], 4]);
    expect(() => zeros([2, 3]).topk(4)).toThrow(failure("INVALID_ARGUMENT", /from 0 to 3/));
  }),
);
