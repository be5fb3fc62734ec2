import fc from "fast-check";
import { conv1d, Embedding, linear } from "ossicle/nn";
import { arange, randn, tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { hasNativeMicrokernel } from "../../dist/cpu/microkernel/native.node.js";
import { allocatePacked, packInto, prepackMatrices } from "../../dist/nn/packing.js";
import { expectClose, failure, scoped } from "./check.ts";

function packed(weights, precision, groups = 1) {
  const result = allocatePacked(weights.shape, groups, precision);
  packInto(result, weights);
  return result;
}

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
        ["int8", 0.03],
      ]) {
        const embedding = new Embedding(131, 768, { weights: { take: () => packed(table, precision) } });
        expectClose(embedding.call(tokens), table.indexSelect(0, tokens), tolerance);
      }
      expect(() => packed(table, "float32").sum()).toThrow(failure("INTERNAL", /outside a product/));
    }),
  );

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
