import fc from "fast-check";
import { attention, conv1d, Embedding, linear } from "ossicle/nn";
import { arange, concat, randn, tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { hasNativeMicrokernel } from "../../dist/cpu/microkernel/native.node.js";
import { prepackedAttention } from "../../dist/nn/attention/prepacked-attention.js";
import { allocatePacked, packInto, prepacked, prepackMatrices } from "../../dist/nn/packing.js";
import { expectClose, failure, scoped } from "./check.ts";

const packed = (weights, precision, groups = 1) => prepacked(weights, groups, precision);

function rowsOf(weights) {
  const embedding = new Embedding(...weights.shape, { weights: { take: () => weights } });
  return embedding.call(arange(weights.size(0), { dtype: "int32" }));
}

const exactly = (x) => x?.cast("float64");
/** Of the error, as a share of that of the values. */
const rootMeanSquare = (actual, expected) =>
  actual.sub(expected).pow(2).mean().div(expected.pow(2).mean()).sqrt().item();

/** Products with packed weights, against the same in float64, which never packs them. */
export function testPackedProducts() {
  test("a packed linear layer is right for any size and epilogue", () => {
    const check = (rows, inputs, outputs, activation, [hasBias, hasResidual]) => {
      const [x, weight] = [
        randn([2, rows, inputs], { seed: 1 }),
        randn([outputs, inputs], { seed: 2 }).div(inputs ** 0.5),
      ];
      const bias = hasBias ? randn([outputs], { seed: 3 }) : undefined;
      const residual = hasResidual ? randn([2, rows, outputs], { seed: 4 }) : undefined;
      const expected = linear(exactly(x), exactly(weight), {
        bias: exactly(bias),
        activation,
        residual: exactly(residual),
      });
      expectClose(linear(x, packed(weight, "float32"), { bias, activation, residual }), expected, 1e-5);
    };
    const sizes = [fc.constantFrom(1, 4, 83), fc.constantFrom(1, 19, 1031), fc.constantFrom(1, 16, 67, 144)];
    const activations = fc.constantFrom(undefined, "gelu", "silu", "relu");
    fc.assert(fc.property(...sizes, activations, fc.tuple(fc.boolean(), fc.boolean()), scoped(check)));
  });

  test(
    "packed matrices multiply, and a packed embedding gives its rows",
    scoped(() => {
      const [a, b] = [randn([1, 3, 5, 601], { seed: 1 }), randn([3, 601, 19], { seed: 2 })];
      expectClose(a.matmul(prepackMatrices(b)), exactly(a).matmul(exactly(b)), 1e-4);
      const [table, tokens] = [randn([131, 768], { seed: 3 }), tensor([130, 0, 17], { dtype: "int32" })];
      for (const [precision, tolerance] of [
        ["float32", 0],
        ["auto", 2e-3],
        ["int8", 0.03],
      ]) {
        const embedding = new Embedding(131, 768, { weights: { take: () => packed(table, precision) } });
        expectClose(embedding.call(tokens), table.indexSelect(0, tokens), tolerance);
      }
      expect(() => packed(table, "float32").sum()).toThrow(failure("INTERNAL", /outside a product/));
    }),
  );

  test.each(["float32", "auto"])("attention to keys and values prepacked in %s equals plain attention", (format) => {
    const check = (batch, queries, keys, width, isMasked) => {
      const query = randn([batch, queries, 3, width], { seed: 1 })
        .transpose(1, 2)
        .mul(3 / width ** 0.5);
      const [key, value] = [2, 3].map((seed) => randn([batch, 3, keys, width], { seed }));
      const items = Array.from({ length: batch }, (_, item) => ({
        key: prepackMatrices(key.slice(item).transpose(1, 2), format),
        value: prepackMatrices(value.slice(item), format),
      }));
      const mask = isMasked ? randn([queries, keys], { seed: 4 }).gt(1).select(-Infinity, 0) : undefined;
      mask?.slice(null, [0, 500]).fill_(-Infinity);
      mask?.slice(null, -1).fill_(1);
      const expected = attention(...[query, key, value].map(exactly), { scale: 1, mask: exactly(mask) });
      expectClose(prepackedAttention(query, items, mask), expected, format === "auto" ? 3e-3 : 2e-5);
    };
    const sizes = [
      [1, 3],
      [1, 5, 53],
      [7, 601, 1500],
      [10, 64],
    ].map((each) => fc.constantFrom(...each));
    fc.assert(fc.property(...sizes, fc.boolean(), scoped(check)), { numRuns: 20, examples: [[1, 5, 1500, 64, true]] });
  });

  test(
    "a square packed weight is refused when it is transposed, regrouped or taken in part",
    scoped(() => {
      const [x, weight] = [randn([2, 3, 32], { seed: 1 }), packed(randn([32, 32], { seed: 2 }), "float32")];
      for (const view of [weight, weight.reshape([2, 16, 32]).transpose(1, 2), weight.slice([0, 16]).transpose(0, 1)])
        expect(() => x.matmul(view)).toThrow(failure("INTERNAL", /outside a product/));
      expect(() => rowsOf(weight.transpose(0, 1))).toThrow(failure("INTERNAL", /outside a product/));
    }),
  );

  test(
    "every finite float16 is held in half the memory where a microkernel takes that, and comes back as it was",
    scoped(() => {
      const magnitudes = Array.from({ length: 31 * 1024 }, (_, bits) =>
        bits < 1024 ? bits * 2 ** -24 : (1024 + (bits % 1024)) * 2 ** ((bits >> 10) - 25),
      );
      const table = tensor([...magnitudes, ...magnitudes.map((each) => -each)], { shape: [62, 1024] });
      const weights = packed(table, "float16");
      expect(weights.storage.heldBytes).toBe(64 * 1024 * (hasNativeMicrokernel("float16") ? 2 : 4));
      expect(rowsOf(weights).data()).toEqual(table.data());
    }),
  );

  test.each([1 + 2 ** -11, 65_536, 2 ** -25, 3 * 2 ** -25, 2 ** -14 - 2 ** -25, 1e-40, Infinity, NaN])(
    "a weight of %d, which float16 would change, keeps them all float32, in whichever piece it comes",
    scoped((misfit) => {
      for (const row of [0, 18]) {
        const table = randn([19, 24], { seed: 1 }).cast("float16").cast("float32");
        table.slice(row, 23).fill_(misfit);
        const weights = allocatePacked(table.shape, 1, "float16");
        for (const first of [0, 16]) packInto(weights, table.slice([first, first + 16]), first);
        expect(rowsOf(weights).data()).toEqual(table.data());
      }
    }),
  );

  test.each([1, 5, 151])(
    "weights held as float16 give %i rows the same bits as in float32",
    scoped((rows) => {
      const x = randn([rows, 1032], { seed: 1 });
      const weight = randn([131, 1032], { seed: 2 }).cast("float16").cast("float32");
      expect(linear(x, packed(weight, "float16")).data()).toEqual(linear(x, packed(weight, "float32")).data());
    }),
  );

  test.each([
    ["float16", 131, 19],
    ["int8", 127, 256],
    ["int8", 131, 257],
  ])(
    "%s is not for %i outputs of %i inputs, whose weights stay exact",
    scoped((format, outputs, inputs) => {
      const x = randn([5, inputs], { seed: 1 });
      const weight = randn([outputs, inputs], { seed: 2 }).cast("float16").cast("float32");
      expectClose(linear(x, packed(weight, format)), linear(exactly(x), exactly(weight)), 1e-4);
    }),
  );

  test("in auto, a linear layer and a convolution are as exact as with both factors rounded to float16", () => {
    const check = (frames, channels, outputs) => {
      const [x, weight] = [
        randn([2, channels, 2 * frames + 1], { seed: 1 }),
        randn([outputs, channels, 3], { seed: 2 }),
      ];
      const products = [
        (input, prepare) => conv1d(input, prepare(weight), { stride: 2 }),
        (input, prepare) => linear(input.transpose(1, 2), prepare(weight.slice(null, null, 0))),
      ];
      const halved = (each) => exactly(each.cast("float16"));
      for (const product of products) {
        const expected = product(exactly(x), exactly);
        const error = rootMeanSquare(
          product(x, (each) => packed(each, "auto")),
          expected,
        );
        expect(error).toBeGreaterThan(1e-5);
        expect(error).toBeLessThan(rootMeanSquare(product(halved(x), halved), expected));
      }
    };
    const sizes = [fc.constantFrom(1, 7, 151), fc.constantFrom(48, 200, 1000, 1024), fc.constantFrom(48, 131)];
    fc.assert(fc.property(...sizes, scoped(check)), { numRuns: 20 });
  });

  test("in auto, no sum overflows, even where a row and a column are the same extreme", () => {
    // A few equal values are the worst case for the norm, and values just past a half step for the rounding.
    const check = (width, count, exponent, noise, seed) => {
      const peaks = arange(width).lt(count).select(1, 0);
      const rows = randn([48, width], { seed }).mul(noise).add(peaks);
      const x = concat([rows, rows.neg()]).mul(10 ** exponent);
      const [actual, expected] = [linear(x, packed(rows, "auto")), linear(exactly(x), exactly(rows))];
      expectClose(actual, expected, 1e-18 * width + 1e-3 * expected.abs().max().item());
    };
    const widths = fc.constantFrom(48, 500, 512, 1024);
    const counts = fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 5, max: 1024 }));
    const noises = fc.constantFrom(0, 1e-5, 0.01, 1);
    fc.assert(fc.property(widths, counts, fc.integer({ min: -30, max: 16 }), noises, fc.nat(), scoped(check)));
  });

  test(
    "in auto, silence stays 0, what is not finite is not hidden, and no row depends on the others",
    scoped(() => {
      const [x, weights] = [randn([53, 768], { seed: 1 }), packed(randn([128, 768], { seed: 2 }), "auto")];
      x.slice(0).fill_(0);
      x.slice(1, 700).fill_(NaN);
      x.slice(2, 3).fill_(Infinity);
      const result = linear(x, weights);
      expect(new Set(result.slice(0).abs().data())).toEqual(new Set([0]));
      expect(result.slice([1, 3]).data().some(Number.isFinite)).toBe(false);
      for (const row of [3, 52]) expect(linear(x.slice(row), weights).data()).toEqual(result.slice(row).data());
    }),
  );

  test(
    "in int8, activations of one sign get all the steps",
    scoped(() => {
      const [x, weight] = [randn([9, 256], { seed: 1 }).add(100), randn([128, 256], { seed: 2 })];
      const weights = packed(weight, "int8");
      const error = linear(x, weights).sub(linear(exactly(x), exactly(rowsOf(weights))));
      // Steps of 103 / 254 leave 16 * 0.4 / √12 = 1.9. Symmetric quantisation would leave twice that.
      expectClose([error.pow(2).mean().sqrt().item()], [1.9], 0.3);
    }),
  );

  test.each([
    [144, "float32", undefined],
    [145, "float16", "gelu"],
    [443, "float16", undefined],
  ])(
    "a frozen convolution of three taps and stride 2 is right for %i frames, with weights in %s",
    scoped((frames, packing, activation) => {
      const x = randn([2, 2 * frames + 1, 352], { seed: 1 }).transpose(1, 2);
      const weight = randn([80, 352, 3], { seed: 2 }).div(32).cast("float16").cast("float32");
      const [filters, bias] = [packed(weight, packing), randn([80], { seed: 3 })];
      const expected = conv1d(exactly(x), exactly(weight), { stride: 2, activation, bias: exactly(bias) });
      expectClose(conv1d(x, filters, { stride: 2, activation, bias }), expected, 1e-5);
      // Winograd's method ran, and has kept its combinations of the taps.
      expect(filters.storage.derived).toHaveLength(2);
    }),
  );

  test.each([1, 7, 151])(
    "in int8, %i frames of a linear layer and of a convolution are off by about a hundredth",
    scoped((frames) => {
      const [x, weight] = [randn([2, 384, 2 * frames + 1], { seed: 1 }), randn([131, 384, 3], { seed: 2 })];
      const [rows, matrix] = [x.transpose(1, 2), weight.slice(null, null, 0)];
      const errors = [
        rootMeanSquare(
          conv1d(x, packed(weight, "int8"), { stride: 2 }),
          conv1d(exactly(x), exactly(weight), { stride: 2 }),
        ),
        rootMeanSquare(linear(rows, packed(matrix, "int8")), linear(exactly(rows), exactly(matrix))),
      ];
      // Rounding to steps of 3 / 127 leaves 0.007 on each side.
      expectClose(errors, [0.01, 0.01], 0.003);
    }),
  );

  test(
    "in int8, the Householder rotation makes an outlier cost its neighbours about a quarter of what it would",
    scoped(() => {
      const [x, weight] = [randn([9, 256], { seed: 1 }), randn([128, 256], { seed: 2 })];
      x.slice(null, 5).fill_(254);
      const error = linear(x, packed(weight, "int8")).sub(linear(exactly(x), exactly(weight)));
      // Without it, steps of 1 would leave an error of 16 / √12 = 4.6, beside 1.7 from the outlier's own weights.
      expect(error.pow(2).mean().sqrt().item()).toBeLessThan(3.2);
    }),
  );

  test(
    "in int8, an outlier coarsens only its own block, silence stays 0 and NaN is not hidden",
    scoped(() => {
      const [x, weight] = [randn([4, 768], { seed: 1 }), randn([128, 768], { seed: 2 })];
      weight.slice(null, [0, 256]).fill_(0);
      x.slice(0, 5).fill_(1e6);
      x.slice(1).fill_(0);
      x.slice(2, 700).fill_(NaN);
      const [actual, expected] = [linear(x, packed(weight, "int8")), linear(exactly(x), exactly(weight))];
      for (const row of [0, 3]) expect(rootMeanSquare(actual.slice(row), expected.slice(row))).toBeLessThan(0.013);
      expectClose(actual.slice([1, 3]), expected.slice([1, 3]), 0);
    }),
  );
}
