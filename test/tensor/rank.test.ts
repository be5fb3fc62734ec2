import fc from "fast-check";
import { arange, randn, scope, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure } from "../support/check.ts";
import { computed, device, withDtypes } from "../support/device.ts";
import { chainsOf, count, expand, follow, fromElements, linesOf, permute, slice } from "../support/naive.ts";

/** JavaScript's sort is stable. */
function ranking(line, largest) {
  const compare = (a, b) => Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || Number(a > b) - Number(a < b);
  return [...line.keys()].sort((i, j) => (largest ? compare(line[j], line[i]) : compare(line[i], line[j])));
}

function expectRanked({ x, values, indices }, k, axis, largest) {
  const linesIn = (each) => linesOf(fromElements(each.shape, each.values), axis);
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

test("top-k along any axis of any view, in any dtype, equals a stable sort", async () => {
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
  const dtypes = fc.constantFrom(
    ...withDtypes(["float32", "float64", "float16", "bfloat16", "int32", "uint8", "bool"]),
  );
  const check = async (shape, palette, dtype, chain, pick, largest) => {
    const values = Array.from({ length: count(shape) }, (_, index) => palette[(index * index + pick) % palette.length]);
    using x = scope(
      () =>
        follow(
          chain,
          tensor(Float64Array.from(values), { shape }).cast(dtype).on(device),
          fromElements(shape, values),
        )[0],
    );
    for (const [axis, size] of x.shape.entries()) {
      const k = 1 + (pick % size);
      expectRanked(await computed(() => ({ x: x.detach(), ...x.topk(k, { axis, largest }) })), k, axis, largest);
    }
  };
  const chains = chainsOf([permute, slice, expand], 2);
  await fc.assert(fc.asyncProperty(shapes, palettes, dtypes, chains, fc.nat(1000), fc.boolean(), check), {
    numRuns: 200,
  });
});

const LENGTH = 50_257;
const ORDERS = {
  random: (dtype) => randn([LENGTH], { seed: 1, dtype, device }),
  ascending: (dtype) => arange(LENGTH, { dtype, device }),
  equal: (dtype) => zeros([LENGTH], { dtype, device }),
  sawtooth: (dtype) => arange(LENGTH, { dtype, device }).map((index) => index.sub(index.div(1000).floor().mul(1000))),
};

test.each(withDtypes(Object.keys(ORDERS).flatMap((order) => ["float32", "float64"].map((dtype) => [dtype, order]))))(
  "in %s, a long %s row is ranked for any k",
  async (dtype, order) => {
    using x = scope(() => ORDERS[order](dtype));
    for (const largest of [true, false]) {
      const expected = ranking([...(await x.read())], largest);
      for (const k of [1, 50, 64, 390, 400, 25_000])
        expectClose(await computed(() => x.topk(k, { largest }).indices), expected.slice(0, k), 0);
      expectClose(await computed(() => x.sort({ descending: largest }).indices), expected, 0);
    }
  },
);

test("ties go to the lower index, NaN is the largest, and the first NaN is both extremes", async () => {
  const [ties, broken, largest, smallest] = await computed(() => {
    const x = tensor([9, NaN, 1, NaN], { device });
    return [tensor([5, 5, 5], { device }).topk(2).indices, x.topk(3).indices, x.argmax(), x.argmin()];
  });
  expect([ties, broken, largest, smallest].map(({ values }) => [...values])).toEqual([[0, 1], [1, 3, 0], [1], [1]]);
});

test("k may be 0 and may not exceed the axis", async () => {
  using x = zeros([2, 3], { device });
  const [none, empty, single] = await computed(() => [
    x.topk(0).values,
    zeros([2, 0], { device }).sort().indices,
    tensor(4, { device }).sort().values,
  ]);
  expect([none.shape, empty.shape, single.shape, single.values[0]]).toEqual([[2, 0], [2, 0], [], 4]);
  expect(() => x.topk(4)).toThrow(failure("INVALID_ARGUMENT", /from 0 to 3/));
});
