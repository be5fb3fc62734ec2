import fc from "fast-check";
import { attention, conv1d, linear } from "ossicle/nn";
import { rand, scope, setThreads, tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "./check.ts";
import { testPackedProducts } from "./packed-products.ts";

const sumOver = (count, term) => {
  let total = 0;
  for (let index = 0; index < count; index++) total += term(index);
  return total;
};
const table = (rows, columns, entry) =>
  Array.from({ length: rows * columns }, (_, i) => entry(Math.floor(i / columns), i % columns));
const random = (shape, seed, dtype) => rand(shape, { seed, dtype }).sub(0.5);
const laidOut = (x, isTransposed) => (isTransposed ? x.transpose(-1, -2).clone().transpose(-1, -2) : x);
const TOLERANCES = { float32: 2e-5, float64: 1e-12, float16: 1e-2 };

/** Everything that runs on the GEMM microkernel, against plain loops, at sizes on both sides of every tile and block. */
export function testProducts() {
  testPackedProducts();
  const dtypes = fc.constantFrom("float32", "float32", "float64", "float16");

  test("matmul equals a triple loop for any size and layout", () => {
    const sizes = fc.constantFrom(1, 2, 5, 7, 8, 9, 14, 17, 31, 67, 131);
    const check = (m, n, k, transposeA, transposeB, dtype) => {
      const [a, b] = [random([m, k], 1, dtype), random([k, n], 2, dtype)];
      const [left, right] = [a.data(), b.data()];
      const expected = table(m, n, (i, j) => sumOver(k, (d) => left[i * k + d] * right[d * n + j]));
      expectClose(laidOut(a, transposeA).matmul(laidOut(b, transposeB)), expected, TOLERANCES[dtype]);
    };
    const depths = fc.constantFrom(1, 3, 4, 19, 130, 1031);
    fc.assert(fc.property(sizes, sizes, depths, fc.boolean(), fc.boolean(), dtypes, scoped(check)));
  });

  test.each([
    [139, false],
    [2, false],
    [2, true],
  ])(
    "a fused epilogue is applied once to every block of %i rows, with the weights transposed: %s",
    scoped((m, isTransposed) => {
      const [k, n] = [601, 1601];
      const tensors = [[m, k], [n, k], [n], [m, n]].map((shape, seed) => random(shape, seed));
      const [x, weight, bias, residual] = tensors.map((each) => each.data());
      const expected = table(
        m,
        n,
        (i, j) => Math.max(sumOver(k, (d) => x[i * k + d] * weight[j * k + d]) + bias[j], 0) + residual[i * n + j],
      );
      const epilogue = { bias: tensors[2], activation: "relu", residual: tensors[3] };
      expectClose(linear(tensors[0], laidOut(tensors[1], isTransposed), epilogue), expected, TOLERANCES.float32);
    }),
  );

  test("conv1d equals its definition", () => {
    const geometry = fc.record({
      channels: fc.constantFrom(1, 3, 8, 181),
      outputs: fc.constantFrom(1, 7, 12),
      taps: fc.constantFrom(1, 2, 3, 10, 33),
      stride: fc.constantFrom(1, 2, 5),
      groups: fc.constantFrom(1, 3),
      frames: fc.constantFrom(1, 9, 71),
    });
    const check = ({ channels, outputs, taps, stride, groups, frames }, channelsLast, dtype) => {
      const length = (frames - 1) * stride + taps;
      const [x, weight] = [
        random([1, groups * channels, length], 1, dtype),
        random([groups * outputs, channels, taps], 2, dtype),
      ];
      const [samples, filters] = [x.data(), weight.data()];
      const expected = table(groups * outputs, frames, (output, frame) =>
        sumOver(channels * taps, (depth) => {
          const channel = Math.floor(output / outputs) * channels + Math.floor(depth / taps);
          return (
            filters[output * channels * taps + depth] * samples[channel * length + frame * stride + (depth % taps)]
          );
        }),
      );
      expectClose(conv1d(laidOut(x, channelsLast), weight, { stride, groups }), expected, TOLERANCES[dtype]);
    };
    fc.assert(fc.property(geometry, fc.boolean(), dtypes, scoped(check)));
  });

  test.each(["gelu", "relu", "silu"])(
    "a depthwise convolution whose channels fill the microkernel's lines ends in %s",
    scoped((activation) => {
      const [x, weight, bias] = [[2, 48, 13], [48, 1, 5], [48]].map((shape, seed) => random(shape, seed).mul(3));
      for (const options of [{ groups: 48 }, { groups: 48, bias }]) {
        const expected = conv1d(x, weight, options).cast("float64")[activation]();
        expectClose(conv1d(x, weight, { ...options, activation }), expected, 1e-5);
      }
    }),
  );

  test(
    "a kernel longer than its input is a shape error",
    scoped(() => expect(() => conv1d(rand([1, 1, 3]), rand([1, 1, 4]))).toThrow(failure("SHAPE_MISMATCH", /longer/))),
  );

  test("attention equals a softmax over all keys at once, also when scores are large", () => {
    const check = (queries, keys, width, scale, dtype) => {
      const tensors = [queries, keys, keys].map((length, seed) => random([1, 1, length, width], seed, dtype));
      const [query, key, value] = tensors.map((each) => each.data());
      const expected = Array.from({ length: queries }, (_, i) => {
        const scores = Array.from(
          { length: keys },
          (_, j) => scale * sumOver(width, (d) => query[i * width + d] * key[j * width + d]),
        );
        const peak = Math.max(...scores);
        const weights = scores.map((score) => Math.exp(score - peak));
        const total = sumOver(keys, (j) => weights[j]);
        return Array.from({ length: width }, (_, d) => sumOver(keys, (j) => weights[j] * value[j * width + d]) / total);
      });
      expectClose(attention(...tensors, { scale }), expected.flat(), TOLERANCES[dtype]);
    };
    const sizes = [fc.constantFrom(1, 19, 137), fc.constantFrom(1, 23, 601), fc.constantFrom(3, 16)];
    fc.assert(fc.property(...sizes, fc.constantFrom(1, 150), dtypes, scoped(check)), { numRuns: 40 });
  });

  test.each([300, 1451])(
    "attention passes over %i keys that score -Infinity, which may be whole blocks",
    scoped((count) => {
      const column = (values) => tensor(values, { shape: [1, 1, -1, 1] });
      const keys = [...new Array(count).fill(-Infinity), 0];
      expect(attention(column([1]), column(keys), column([...keys.keys()])).item()).toBe(count);
    }),
  );

  test("results do not depend on the number of threads", () => {
    const results = [1, 5, 2].map((threads) => {
      setThreads(threads);
      return scope(() => {
        const x = random([1, 2, 331, 701], 1);
        return [attention(x, x, x), linear(x, random([307, 701], 2)), x.sum(), x.sum(2)].map((y) =>
          Buffer.from(y.data().buffer),
        );
      });
    });
    for (const other of results)
      expect(other.map((bytes, index) => bytes.equals(results[0][index]))).toEqual([true, true, true, true]);
  });
}
