/** Each fused operation has a twin here that is composed of plain ones, and must give its values and gradients. */
import fc from "fast-check";
import { attention, conv1d, conv2d, layerNorm, relativeAttention } from "ossicle/nn";
import { arange, concat, ones, pad, randn, stack, tril } from "ossicle/tensor";
import { test } from "vitest";
import { expectClose, scoped } from "../support/check.ts";

const KEEP = { keepDims: true };
const upTo = (max) => fc.integer({ min: 1, max });

function expectTwins(shapes, fused, composite) {
  const [actual, expected] = [fused, composite].map((operation) => {
    const inputs = shapes.map((shape, seed) => randn(shape, { seed, dtype: "float64", requiresGrad: true }));
    const output = operation(...inputs);
    output.backward(randn(output.shape, { seed: 9, dtype: "float64" }));
    return [output, ...inputs.map((input) => input.grad)];
  });
  for (const [index, each] of actual.entries()) expectClose(each, expected[index], 1e-10, 1e-10);
}

function plainSoftmax(x, axis) {
  const odds = x.exp();
  return odds.div(odds.sum(axis, KEEP));
}

function plainAttention(query, key, value, bias, causal) {
  const [queries, keys] = [query.size(2), key.size(2)];
  const scores = query
    .matmul(key.transpose(2, 3))
    .div(Math.sqrt(key.size(3)))
    .add(bias);
  const seen = tril(ones([queries, keys]), causal ? keys - queries : keys);
  return plainSoftmax(seen.select(scores, -Infinity), 3).matmul(value);
}

/** A sum over the kernel's taps, for each group. */
function plainConv2d(x, weight, { stride, dilation, padding, groups }) {
  const padded = pad(x, [padding[1], padding[1], padding[0], padding[0]]);
  const tapsAlong = (side) =>
    Array.from({ length: weight.size(2 + side) }, (_, tap) => {
      const end = padded.size(2 + side) - (weight.size(2 + side) - 1 - tap) * dilation[side];
      return [tap, [tap * dilation[side], end, stride[side]]];
    });
  const terms = tapsAlong(0).flatMap(([row, rows]) =>
    tapsAlong(1).map(([column, columns]) => {
      const seen = padded.slice(null, null, rows, columns);
      const factors = weight.slice(null, null, row, column).reshape([groups, -1, weight.size(1), 1, 1]);
      return seen
        .reshape([x.size(0), groups, 1, -1, ...seen.shape.slice(2)])
        .mul(factors)
        .sum(3)
        .flatten(1, 2);
    }),
  );
  return stack(terms).sum(0);
}

test("softmax and logSoftmax", () => {
  const check = (shape, axis) => {
    expectTwins(
      [shape],
      (x) => x.softmax(axis),
      (x) => plainSoftmax(x, axis),
    );
    expectTwins(
      [shape],
      (x) => x.logSoftmax(axis),
      (x) => plainSoftmax(x, axis).log(),
    );
  };
  fc.assert(fc.property(fc.tuple(upTo(5), upTo(19), upTo(70)), fc.nat(2), scoped(check)), { numRuns: 30 });
});

test(
  "softmax and logSoftmax over the columns of a large matrix",
  scoped(() => {
    expectTwins(
      [[2, 331, 101]],
      (x) => x.softmax(1),
      (x) => plainSoftmax(x, 1),
    );
    expectTwins(
      [[2, 331, 101]],
      (x) => x.logSoftmax(1),
      (x) => plainSoftmax(x, 1).log(),
    );
  }),
);

test("layer norm", () => {
  function plain(x, weight, bias) {
    const centred = x.sub(x.mean(-1, KEEP));
    return centred.div(centred.pow(2).mean(-1, KEEP).add(1e-5).sqrt()).mul(weight).add(bias);
  }
  const check = (batch, rows, width) => expectTwins([[batch, rows, width], [width], [width]], layerNorm, plain);
  fc.assert(fc.property(upTo(3), upTo(70), upTo(70), scoped(check)), { numRuns: 30 });
});

test("attention, with and without masks, over several blocks of queries and keys", () => {
  const check = (heads, queries, moreKeys, width, causal, biased) => {
    const keys = queries + moreKeys;
    const shapes = [
      [2, heads, queries, width],
      [2, heads, keys, width],
      [2, heads, keys, 3],
      [heads, queries, keys],
    ];
    expectTwins(
      shapes.slice(0, biased ? 4 : 3),
      (query, key, value, mask) => attention(query, key, value, { mask, causal }),
      (query, key, value, mask) => plainAttention(query, key, value, mask ?? 0, causal),
    );
  };
  const property = fc.property(upTo(3), upTo(150), fc.nat(200), upTo(19), fc.boolean(), fc.boolean(), scoped(check));
  const examples = [
    [1, 1451, 0, 2, true, true],
    [2, 131, 700, 5, false, false],
    [2, 131, 700, 5, true, false],
  ];
  fc.assert(property, { numRuns: 20, examples });
});

test.each([-300, -60, 0, 40, 300])(
  "attention is the same with %i added to the scores of some queries",
  scoped((offset) => {
    const [query, key, value] = [131, 801, 801].map((length, seed) => randn([1, 2, length, 5], { seed }));
    const expected = plainAttention(...[query, key, value].map((x) => x.cast("float64")), 0, false);
    // A sixth channel adds it through the product, where no mask is needed.
    const offsets = arange(131)
      .ge(70)
      .select(offset * Math.sqrt(5), 0)
      .reshape([131, 1])
      .expand([1, 2, 131, 1]);
    const widened = [concat([query, offsets], 3), pad(key, [0, 1], { value: 1 })];
    expectClose(attention(...widened, value, { scale: 5 ** -0.5 }), expected, 1e-4);
  }),
);

test("relative attention without gradients, over several bands of queries and blocks of keys", () => {
  const check = (queries, moreKeys, width, causal, dtype) => {
    const keys = queries + moreKeys;
    const [query, key, value, positions] = [queries, keys, keys, queries + keys - 1].map((length, seed) =>
      randn([seed < 3 ? 2 : 1, 3, length, width], { seed, dtype }),
    );
    const [contentBias, positionBias] = [4, 5].map((seed) => randn([3, width], { seed, dtype }));
    const rows = arange(keys)
      .sub(arange(1 - queries, 1).unsqueeze(1))
      .cast("int32");
    const byDistance = query.add(positionBias.unsqueeze(1)).matmul(positions.transpose(2, 3));
    const bias = byDistance.gather(3, rows.expand([2, 3, queries, keys])).div(Math.sqrt(width));
    expectClose(
      relativeAttention(query, key, value, positions, { contentBias, positionBias, causal }),
      plainAttention(query.add(contentBias.unsqueeze(1)), key, value, bias, causal),
      dtype === "float32" ? 2e-5 : 1e-10,
    );
  };
  const dtypes = fc.constantFrom("float32", "float64");
  const property = fc.property(upTo(150), fc.nat(200), upTo(19), fc.boolean(), dtypes, scoped(check));
  const examples = [
    [301, 0, 5, false, "float32"],
    [131, 700, 5, false, "float32"],
    [401, 400, 5, true, "float64"],
  ];
  fc.assert(property, { numRuns: 20, examples });
});

// biome-ignore format: one line for each kind
test.each([
  ["convolution", upTo(5), upTo(7), upTo(3)],
  ["depthwise convolution", fc.constant(1), fc.constant(1), fc.integer({ min: 4, max: 19 })],
])("%s in one and two dimensions", (_, channelCounts, outputCounts, groups) => {
  const pairs = (numbers) => fc.tuple(numbers, numbers);
  const geometries = fc.record({
    stride: pairs(upTo(3)),
    dilation: pairs(upTo(3)),
    padding: pairs(fc.nat(2)),
    groups,
  });
  const check = (channels, outputs, kernel, extra, geometry) => {
    const { stride, dilation, padding, groups } = geometry;
    const plane = kernel.map((size, side) => (size - 1) * dilation[side] + extra[side]);
    const shapes = [
      [2, channels * groups, ...plane],
      [outputs * groups, channels, ...kernel],
    ];
    expectTwins(
      shapes,
      (x, weight) => conv2d(x, weight, geometry),
      (x, weight) => plainConv2d(x, weight, geometry),
    );
    expectTwins(
      shapes.map((shape) => shape.toSpliced(2, 1)),
      (x, weight) => conv1d(x, weight, { stride: stride[1], dilation: dilation[1], padding: padding[1], groups }),
      (x, weight) =>
        plainConv2d(x.unsqueeze(2), weight.unsqueeze(2), { ...geometry, padding: [0, padding[1]] }).squeeze(2),
    );
  };
  fc.assert(
    fc.property(
      channelCounts,
      outputCounts,
      fc.tuple(upTo(3), fc.constantFrom(1, 2, 3, 5, 16, 19)),
      pairs(upTo(13)),
      geometries,
      scoped(check),
    ),
    { numRuns: 40 },
  );
});
