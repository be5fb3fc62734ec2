/** The CPU is the reference here. The sizes cross those of threads per row, tiles, blocks, workgroups and dispatches. */
import fc from "fast-check";
import { chunk, interpolate, logMel, overlapAdd } from "ossicle/audio";
import { ctcLoss } from "ossicle/ctc";
import { attention, conv1d, Dropout, layerNorm, linear } from "ossicle/nn";
import { regulateLength } from "ossicle/sequence";
import { arange, eye, fuse, Generator, rand, randn, tensor } from "ossicle/tensor";
import { describe, expect, test } from "vitest";
import { expectClose } from "../support/check.ts";
import { computed } from "../support/device.ts";
import { readTensors } from "../support/files.ts";
import { chainsOf, count, expand, follow, fromElements, permute, slice } from "../support/naive.ts";

/** `body` gets the options for a new tensor, and gives a tensor or a list of them. */
async function expectAsOnCpu(body, absolute = 0, relative = absolute) {
  const on = async (device) => [await computed(() => body({ device }), device)].flat();
  const [actual, expected] = [await on("gpu"), await on("cpu")];
  expect(actual.map(({ dtype }) => dtype)).toEqual(expected.map(({ dtype }) => dtype));
  for (const [index, each] of actual.entries()) expectClose(each, expected[index], absolute, relative);
}

/** From -1 to 1, and the same on both devices. */
const noise = (shape, seed, on) => rand(shape, { seed, ...on }).map((unit) => unit.mul(2).sub(1));

/** The result, and each input's gradient under a random upstream one. */
const withGradients = (operation, shapes) => (on) => {
  const inputs = shapes.map((shape, seed) => noise(shape, seed, on));
  for (const input of inputs) input.requiresGrad = true;
  const result = operation(...inputs);
  result.backward(noise(result.shape, 99, on));
  return [result, ...inputs.map((input) => input.grad)].map((each) => each.detach());
};

const DTYPES = ["float32", "float16", "bfloat16", "int32", "uint8", "bool"];
const PAST_ONE_AXIS = 65_535 * 256 + 1001;

describe("elementwise work", () => {
  test("any view of any dtype is copied, cast and written as on the CPU", async () => {
    const shapes = fc.tuple(...[3, 70, 40].map((max) => fc.integer({ min: 1, max })));
    const dtypes = fc.constantFrom(...DTYPES);
    const check = (shape, chain, from, to) =>
      expectAsOnCpu((on) => {
        const whole = noise(shape, 1, on).mul(100).cast(from);
        const [view] = follow(chain, whole, fromElements(shape, new Array(count(shape))));
        const cast = view.cast(to).clone();
        if (!view.strides.includes(0)) view.copy_(noise(view.shape, 2, on).gt(0));
        return [cast, whole];
      });
    await fc.assert(fc.asyncProperty(shapes, chainsOf([permute, slice, expand], 2), dtypes, dtypes, check), {
      numRuns: 60,
    });
  });

  test.each(["float32", "float16", "uint8"])("a permute with a function and a cast to %s crosses its tiles", (dtype) =>
    expectAsOnCpu((on) =>
      [
        [3, 68, 100],
        [2, 67, 33],
      ].map((shape) => {
        const transposed = noise(shape, 1, on).cast("float16").permute([0, 2, 1]);
        return transposed
          .map((value) => value.mul(64).abs())
          .cast(dtype)
          .add(transposed.cast(dtype));
      }),
    ),
  );

  test("a function of more tensors than a kernel can bind, some of them transposed", () => {
    const weightedSum = fuse((...values) => values.reduce((total, value) => total.mul(0.5).add(value)));
    const operation = (...inputs) => weightedSum(...inputs.map((x, index) => (index % 2 ? x.transpose(0, 1) : x)));
    return expectAsOnCpu(withGradients(operation, new Array(13).fill([37, 37])), 1e-6);
  });

  test("operands may overlap what is changed in place", () =>
    expectAsOnCpu((on) => {
      const x = noise([37, 37], 1, on);
      x.add_(x.transpose(0, 1))
        .mul_(x)
        .slice([1])
        .copy_(x.slice([0, -1]));
      return x;
    }));

  test.each(["float16", "bfloat16"])("casting to %s rounds as on the CPU, and casting back loses nothing", (dtype) =>
    expectAsOnCpu((on) => readTensors("ranges.safetensors").tensor("input", on).cast(dtype)),
  );

  const tabulate = (length, valueAt) => Array.from({ length }, (_, index) => valueAt(index / length));
  const magnitudes = [
    ...tabulate(5001, (share) => 2 ** (250 * share - 125)),
    ...tabulate(5001, (share) => share * 21),
    ...tabulate(1001, (share) => 1 + (share - 0.5) / 1000),
  ];
  const SPECIAL = [0, -0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 10, 17, 1e30, -1e30, Infinity, -Infinity, NaN];

  test.each([
    ["log", 0, 1e-6],
    ["sin", 1e-8, 1e-6],
    ["cos", 1e-8, 1e-6],
    ["tanh", 0, 1e-6],
    ["erf", 0, 1e-6],
    ["sqrt", 0, 1e-6],
    ["gelu", 2e-6, 1e-6],
    // WGSL allows `exp` an error that grows with its argument, and may flush the smallest results.
    ["exp", 2e-38, 2e-5],
    ["sigmoid", 2e-38, 2e-5],
    ["round", 0, 0],
    ["sign", 0, 0],
    ["isNaN", 0, 0],
  ])("%s is right from the smallest number to the largest", (name, absolute, relative) => {
    const values = [...magnitudes, ...magnitudes.map((value) => -value), ...SPECIAL];
    return expectAsOnCpu((on) => tensor(values, on)[name](), absolute, relative);
  });

  test("special values compare, clamp, raise and truncate as on the CPU", () =>
    expectAsOnCpu(
      (on) => {
        const [a, b] = [tensor(SPECIAL, on).unsqueeze(1), tensor(SPECIAL, on)];
        const names = ["eq", "ne", "lt", "le", "maximum", "minimum", "pow", "div", "logicalAnd"];
        return [...names.map((name) => a[name](b)), ...DTYPES.map((dtype) => b.cast(dtype))];
      },
      0,
      1e-5,
    ));

  test("a seed gives the CPU's random numbers and dropout", async () => {
    await expectAsOnCpu((on) => [
      ...["float32", "float16", "bfloat16"].map((dtype) => rand([1031], { seed: 2 ** 40 + 5, dtype, ...on })),
      new Dropout(0.5, { generator: new Generator(3) }).call(arange(1031, on)),
      eye(3, 5, on),
    ]);
    await expectAsOnCpu((on) => randn([1031], { seed: 1, ...on }), 1e-5);
  });
});

describe("rows", () => {
  const SHAPES = [[[1031, 3]], [[300, 67]], [[3, 1031]], [[1, 40_009]]];

  test.each(SHAPES)("of %j are reduced, scanned and normalised along either axis", async (shape) => {
    const operations = [0, 1].flatMap((axis) => [
      (x) => x.mean(axis),
      (x) => x.max(axis),
      (x) => x.cumsum(axis).div(x.size(axis) ** 0.5),
      (x) =>
        x
          .mul(5)
          .logSoftmax(axis)
          .div(x.size(axis) ** 0.5),
      (x) => x.softmax(axis),
    ]);
    for (const operation of operations) await expectAsOnCpu(withGradients(operation, [shape]), 1e-5);
    await expectAsOnCpu(withGradients(layerNorm, [shape, shape.slice(1), shape.slice(1)]), 1e-4);
    await expectAsOnCpu((on) =>
      [0, 1].flatMap((axis) => [noise(shape, 1, on).mul(9).round()].flatMap((x) => [x.argmax(axis), x.argmin(axis)])),
    );
  });

  test.each(SHAPES)("of %j keep their order in a function that is not commutative", (shape) =>
    expectAsOnCpu((on) => {
      const sparse = noise(shape, 1, on).map((value) => value.mul(value.abs().gt(0.9)));
      const latest = (a, b) => b.eq(0).select(a, b);
      const earliest = (a, b) => latest(b, a);
      return [0, 1, undefined].flatMap((axis) => [sparse.reduce(latest, 7, axis), sparse.reduce(earliest, 0, axis)]);
    }),
  );

  test("that are empty, masked or broken", () =>
    expectAsOnCpu((on) => {
      const scores = tensor([-Infinity, 1000, 1000, -Infinity, -Infinity, -Infinity, NaN, 0, 1], {
        shape: [3, 3],
        ...on,
      });
      const empty = noise([3, 0], 1, on);
      return [
        scores.softmax(),
        scores.logSumExp(1),
        scores.max(1),
        empty.sum(1),
        empty.prod(1),
        empty.matmul(empty.transpose(0, 1)),
      ];
    }, 1e-6));

  test("scatterAdd adds in the CPU's order, so the bits are the same", () =>
    expectAsOnCpu((on) =>
      [0, 1].map((axis) => {
        const indices = rand([301, 67], { seed: 2, ...on })
          .mul(50)
          .cast("int32");
        return noise([307, 71], 1, on).scatterAdd(axis, indices, noise([303, 69], 3, on));
      }),
    ));
});

describe("products", () => {
  test.each([
    [
      [67, 37],
      [37, 131],
    ],
    [
      [3, 1, 65, 17],
      [2, 17, 13],
    ],
    [
      [5, 3, 33],
      [33, 70],
    ],
    [
      [1, 1031],
      [1031, 67],
    ],
    [
      [5, 5003],
      [5003, 7],
    ],
  ])("%j by %j, and its gradients", (a, b) =>
    expectAsOnCpu(
      withGradients((x, y) => x.matmul(y), [a, b]),
      1e-4,
    ),
  );

  test("a linear layer's epilogue reaches every tile", () =>
    expectAsOnCpu((on) => {
      const [x, weight, bias, residual] = [[2, 67, 37], [131, 37], [131], [2, 67, 131]].map((shape, seed) =>
        noise(shape, seed, on),
      );
      return linear(x, weight, { bias, activation: "gelu", residual });
    }, 1e-5));

  test("a grouped convolution with a long kernel, and its gradients", () =>
    expectAsOnCpu(
      withGradients(
        (x, weight) => conv1d(x, weight, { groups: 2, padding: 8, stride: 2 }),
        [
          [2, 26, 151],
          [34, 13, 17],
        ],
      ),
      1e-4,
    ));

  test("attention with more scores than one block holds, and with a query that sees no key", async () => {
    await expectAsOnCpu((on) => {
      const [query, key, value] = [4099, 4111, 4111].map((length, seed) => noise([length, 2], seed, on));
      return attention(query.mul(9), key, value, { causal: true });
    }, 1e-5);
    const masked = (query, key, value) => attention(query, key, value, { mask: query.narrow(-1, 0, 1).gt(0) });
    await expectAsOnCpu(
      withGradients(masked, [
        [2, 67, 13],
        [2, 71, 13],
        [2, 71, 19],
      ]),
      1e-5,
    );
  });
});

test("CTC loss of unequal items in several segments, with many classes", () => {
  const targets = [700, 0, 90, 300, 1, 450, 33, 257].map((length) =>
    Array.from({ length }, (_, place) => 1 + (place ** 2 % 66)),
  );
  const lengths = [800, 5, 800, 490, 1, 777, 0, 496];
  const loss = (logits) => ctcLoss(logits.mul(3), targets, { lengths, reduction: "none", zeroInfinity: true });
  return expectAsOnCpu(withGradients(loss, [[8, 800, 67]]), 3e-5, 1e-6);
});

test("the audio and sequence operations that are made of others, and their gradients", async () => {
  const operations = [
    [(x) => logMel(x, { nMels: 13 }), [2, 1601], 2e-3],
    [(x) => interpolate(x, 37), [3, 17], 1e-6],
    [(x) => overlapAdd(chunk(x, { size: 7, hop: 3 }), { hop: 3, window: [1, 2, 3, 4, 3, 2, 1] }), [2, 31, 5], 1e-6],
    [
      (x) =>
        regulateLength(x, [
          [2, 0, 3],
          [1, 1, 0],
        ]).values,
      [2, 3, 5],
      1e-6,
    ],
  ];
  for (const [operation, shape, tolerance] of operations)
    await expectAsOnCpu(withGradients(operation, [shape]), tolerance);
});

describe("past the 65,535 workgroups of one axis of a dispatch", () => {
  test("elements are drawn, mapped, gathered and summed", () =>
    expectAsOnCpu((on) => {
      const x = rand([PAST_ONE_AXIS], { seed: 1, ...on }).map((unit) => unit.mul(64).floor());
      const chosen = arange(64, { dtype: "int32", ...on })
        .flip(0)
        .gather(0, x.cast("int32"));
      return [x.slice([null, null, 997]), x.slice([-2000]), chosen.slice([-2000]), chosen.sum()];
    }));

  test("frames get their CTC gradient", () => {
    const loss = (logits) =>
      ctcLoss(logits, new Array(67).fill([1]), { lengths: [...new Array(66).fill(2), 1000], reduction: "none" });
    return expectAsOnCpu(withGradients(loss, [[67, 1000, 2]]), 1e-5);
  });
});
