import { layerNorm } from "ossicle/nn";
import { full, fuse, ones, rand, randn, tensor } from "ossicle/tensor";
import { describe, expect, test } from "vitest";
import { bytesOf } from "../../dist/cpu/storage.js";
import { expectClose, failure, scoped } from "../support/check.ts";
import { readTensors } from "../support/files.ts";

const pytorch = readTensors("ranges.safetensors");

test.each([
  ["float32", 110, 2 ** -22, 2 ** -149],
  ["float64", 750, 2 ** -51, 2 ** -1074],
])(
  "exp in %s is right from underflow to overflow",
  scoped((dtype, limit, relative, smallest) => {
    const sweep = Array.from({ length: 20_001 }, (_, index) => (index / 10_000 - 1) * limit);
    const x = tensor([...sweep, Infinity, -Infinity, NaN, 1e30, -1e30], { dtype });
    expectClose(x.exp(), x.data().map(Math.exp), smallest, relative);
  }),
);

test.each([
  ["float32", 4e-7],
  ["float64", 1e-15],
])(
  "erf and GELU in %s are right over their whole range",
  scoped((dtype, relative) => {
    expectClose(pytorch.tensor("input", { dtype }).erf(), pytorch.values("erf"), 0, relative);
    expectClose(pytorch.tensor("input", { dtype }).gelu(), pytorch.values("gelu"), 3 * relative, relative);
  }),
);

test(
  "GELU of a large negative number is 0, not a multiple of erf's last digit",
  scoped(() => expectClose(tensor([-6, -1e3, -1e30, 1e3]).gelu(), [0, 0, 0, 1e3], 1e-8)),
);

test.each(["float16", "bfloat16"])(
  "casting to %s gives PyTorch's bits, and casting back loses nothing",
  scoped((dtype) => {
    const x = pytorch.tensor("input");
    const bitsOf = (narrow) =>
      new Uint16Array(bytesOf(narrow).slice().buffer).filter((_, index) => !Number.isNaN(x.data()[index]));
    const expected = pytorch.values(dtype).filter((_, index) => !Number.isNaN(x.data()[index]));
    expect(bitsOf(x.cast(dtype))).toEqual(expected);
    expect(bitsOf(x.cast(dtype).cast("float64").cast(dtype))).toEqual(expected);
    expect(tensor([NaN, -Infinity, 2 ** -24, -1.5], { dtype }).toArray()).toEqual([NaN, -Infinity, 2 ** -24, -1.5]);
  }),
);

test(
  "dtypes combine as in PyTorch",
  scoped(() => {
    const integers = tensor([1, 2, 3], { dtype: "int32" });
    const results = [
      integers.add(1),
      integers.mul(0.5),
      integers.div(2),
      integers.gt(1),
      integers.gt(1).sum(),
      integers.add(ones([3], { dtype: "float64" })),
      ones([3]).add(tensor(1, { dtype: "float64" })),
      tensor([250], { dtype: "uint8" }).add(10),
      tensor([-1.7, 0.2, 0]).cast("int32"),
      tensor([-1.7, 0.2, 0]).cast("bool"),
    ];
    expect(results.map((x) => [x.dtype, x.toArray()])).toEqual([
      ["int32", [2, 3, 4]],
      ["float32", [0.5, 1, 1.5]],
      ["float32", [0.5, 1, 1.5]],
      ["bool", [0, 1, 1]],
      ["int32", 2],
      ["float64", [2, 3, 4]],
      ["float32", [2, 2, 2]],
      ["uint8", [4]],
      ["int32", [-1, 0, 0]],
      ["bool", [1, 1, 0]],
    ]);
  }),
);

test(
  "a traced value refuses to be used as a number",
  scoped(() => expect(() => ones([2]).map((value) => value * 2)).toThrow(failure("INVALID_ARGUMENT", /v\.mul\(2\)/))),
);

test(
  "shapes that do not broadcast are named",
  scoped(() => expect(() => ones([2]).sub(ones([3]))).toThrow(failure("SHAPE_MISMATCH", /sub.*\[2\] and \[3\]/))),
);

test(
  "a fused function takes numbers, and gives a new result for each",
  scoped(() => {
    const blend = fuse((a, b, share) => a.add(b.sub(a).mul(share)));
    expect([0.25, 0.5].map((share) => blend(tensor([0, 4]), tensor([8]), share).toArray())).toEqual([
      [2, 5],
      [4, 6],
    ]);
  }),
);

test(
  "rand is Threefry-2x32, whose published answer for a zero key and counter is 6b200159 99ba4efe",
  scoped(() => {
    expect(rand([1], { seed: 0 }).item()).toBe(0x6b2001 / 2 ** 24);
    expect(rand([1], { seed: 0, dtype: "float64" }).item()).toBe(
      (0x6b200159 >>> 6) / 2 ** 26 + (0x99ba4efe >>> 5) / 2 ** 53,
    );
    expect(rand([100_003], { seed: 5 }).mean().item()).toBeCloseTo(0.5, 2);
  }),
);

test(
  "a number that int32 cannot hold does not wrap, and a condition does not change the dtype",
  scoped(() => {
    const integers = tensor([1, 16_777_217], { dtype: "int32" });
    expect(
      tensor([true, false])
        .select(0, -(2 ** 100))
        .toArray(),
    ).toEqual([0, -(2 ** 100)]);
    expect(integers.lt(3e9).toArray()).toEqual([1, 1]);
    expect(tensor([0, 0.5]).select(integers, 7).toArray()).toEqual([7, 16_777_217]);
    expect(full([1], 0.5, { dtype: "bool" }).item()).toBe(1);
  }),
);

test(
  "gradients of 16-bit floats are computed in float32",
  scoped(() => {
    const scale = tensor(1, { requiresGrad: true });
    scale.mul(ones([70_000], { dtype: "float16" })).backward(ones([70_000]));
    expect(scale.grad.item()).toBe(70_000);

    const weight = ones([2], { dtype: "float16", requiresGrad: true });
    layerNorm(tensor([300, -300], { dtype: "float16" }), weight, weight.detach()).backward(ones([2]));
    expect(weight.grad.toArray()).toEqual([1, -1]);
  }),
);

const REFERENCES = {
  log: Math.log,
  sin: Math.sin,
  cos: Math.cos,
  tanh: Math.tanh,
  sqrt: Math.sqrt,
  rsqrt: (x) => 1 / Math.sqrt(x),
  floor: Math.floor,
  ceil: Math.ceil,
  sigmoid: (x) => (x < 0 ? Math.exp(x) / (1 + Math.exp(x)) : 1 / (1 + Math.exp(-x))),
};

describe.each([
  ["float32", -149, 128, 2 ** -21],
  ["float64", -1074, 1024, 2 ** -50],
])("in %s", (dtype, lowestExponent, highestExponent, relative) => {
  const tabulate = (count, valueAt) => Array.from({ length: count }, (_, index) => valueAt(index / count));
  const magnitudes = [
    ...tabulate(9001, (share) => 2 ** (lowestExponent + share * (highestExponent - lowestExponent))),
    ...tabulate(9001, (share) => share * 21),
    ...tabulate(1001, (share) => 1 + (share - 0.5) / 1000),
    ...tabulate(6000, (share) => (Math.round(share * 6000) * Math.PI) / 2), // Where the sine or cosine all but vanishes.
  ];

  test.each(Object.keys(REFERENCES))(
    "%s is right from the smallest number to the largest",
    scoped((name) => {
      const x = tensor([...magnitudes, ...magnitudes.map((value) => -value), Infinity, -Infinity, NaN], { dtype });
      expectClose(x[name](), Float64Array.from(x.data(), REFERENCES[name]), 2 ** lowestExponent, relative);
    }),
  );

  test(
    "pow is right for any base and exponent, special values included",
    scoped(() => {
      const special = [0, -0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 10, 22, 23, 1e30, -1e30, Infinity, -Infinity, NaN];
      const ordinary = magnitudes.slice(0, 19_000).map((base, index) => {
        const exponent = ((((index * 0.618) % 1) * 2 - 1) * highestExponent) / Math.log2(base);
        return [base, index % 3 === 0 ? Math.round(exponent) : exponent];
      });
      const pairs = tensor([...special.flatMap((a) => special.map((b) => [a, b])), ...ordinary], { dtype });
      // Unlike JavaScript, C and PyTorch give 1 for any power of 1, and for an infinite power of -1.
      const power = ([a, b]) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b);
      const expected = tensor(pairs.toArray().map(power), { dtype });
      const bound = dtype === "float64" ? 2 ** -46 : 2 ** -23;
      expectClose(pairs.slice(null, 0).pow(pairs.slice(null, 1)), expected, 2 ** lowestExponent, bound);
      expect(
        tensor([3, 10, -2], { dtype })
          .pow(tensor([2, 10, 15]))
          .toArray(),
      ).toEqual([9, 1e10, -32_768]);
    }),
  );
});

test(
  "softmax and logSumExp take masked, huge and broken scores",
  scoped(() => {
    const scores = tensor([
      [-Infinity, 1000, 1000],
      [-Infinity, -Infinity, -Infinity],
      [NaN, 0, 1],
    ]);
    expectClose(scores.softmax(), [0, 0.5, 0.5, ...new Array(6).fill(NaN)], 0);
    expectClose(scores.logSumExp(1), [1000 + Math.LN2, -Infinity, NaN], 1e-4);
    expectClose(tensor([0, -200]).logSoftmax(), [0, -200], 0);
  }),
);

test(
  "randn has the moments and tails of a normal distribution",
  scoped(() => {
    const x = randn([400_009], { seed: 3 });
    expectClose([x.mean().item(), x.variance().item(), x.abs().gt(1.96).mean().item()], [0, 1, 0.05], 0.007);
  }),
);

test(
  "a number is compared as the tensor's dtype holds it, and numbers chosen by a mask are float32",
  scoped(() => {
    for (const dtype of ["float16", "bfloat16", "float32"]) expect(tensor(0.1, { dtype }).eq(0.1).item()).toBe(1);
    expect(tensor([true]).select(1, 0).dtype).toBe("float32");
  }),
);

test(
  "a NaN in a maximum reaches the gradient",
  scoped(() => {
    const x = tensor([1, NaN], { requiresGrad: true });
    x.max().backward();
    expect(x.grad.toArray()).toEqual([NaN, NaN]);
  }),
);
