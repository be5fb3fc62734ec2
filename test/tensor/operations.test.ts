import { ones, tensor } from "ossicle/tensor";
import { describe, expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { computed, device, withDtypes } from "../support/device.ts";
import { fixture, readJson, readTensors } from "../support/files.ts";
import { CPU_ONLY, INTEGER_OPERATIONS, OPERATIONS } from "../support/operations.ts";

const pytorch = readTensors("operations.safetensors");
const TOLERANCES = { float32: 5e-6, float64: 1e-13 };
const LAST_PLACES = { float16: 2 ** -11, bfloat16: 2 ** -8 };
const HALF_ERRORS = readJson(fixture("half-errors.json"));
const { cases, sums } = readJson(fixture("integer-operations.json"));
const NAMES = Object.keys(OPERATIONS).filter((name) => device === "cpu" || !CPU_ONLY.includes(name));

/** The same values, with the axes in reverse order in memory. */
function scrambled(x) {
  const reversed = x.shape.map((_, axis) => x.ndim - 1 - axis);
  return x.permute(reversed).clone().permute(reversed);
}

function inputsOf(name, dtype, arrange) {
  return [0, 1, 2, 3, 4, 5]
    .filter((index) => pytorch.has(`${name}.input${index}`))
    .map((index) => arrange(pytorch.tensor(`${name}.input${index}`, { dtype, device })));
}

/**
 * Against the exact result. In 16 bits, the bound is twice PyTorch's own error and half a last place of the largest
 * value.
 */
function toleranceFor(dtype, key) {
  if (dtype in TOLERANCES) return [TOLERANCES[dtype], TOLERANCES[dtype]];
  return [2 * HALF_ERRORS[dtype][key] + LAST_PLACES[dtype] * Math.max(...pytorch.values(key).map(Math.abs)), 0];
}

describe.each(
  withDtypes(["float32", "float64", "float16", "bfloat16"]).flatMap((dtype) => [
    [dtype, "dense", (x) => x],
    [dtype, "strided", scrambled],
  ]),
)("in %s on %s inputs", (dtype, _, arrange) => {
  function expectAsPyTorch(actual, key) {
    expect([actual.dtype, actual.shape]).toEqual([dtype, pytorch.shape(key)]);
    expectClose(actual, pytorch.values(key), ...toleranceFor(dtype, key));
  }

  test.each(NAMES)("%s gives PyTorch's values", async (name) => {
    expectAsPyTorch(await computed(() => OPERATIONS[name](...inputsOf(name, dtype, arrange))), `${name}.output`);
  });

  test.each(NAMES)("%s gives PyTorch's gradients", async (name) => {
    const [output, ...gradients] = await computed(() => {
      const inputs = inputsOf(name, dtype, arrange);
      for (const input of inputs) input.requiresGrad = true;
      const result = OPERATIONS[name](...inputs);
      result.backward(arrange(pytorch.tensor(`${name}.upstream`, { dtype, device })));
      return [result, ...inputs.map((input) => input.grad)].map((each) => each.detach());
    });
    expectAsPyTorch(output, `${name}.output`);
    for (const [index, gradient] of gradients.entries()) expectAsPyTorch(gradient, `${name}.gradient${index}`);
  });
});

test.each(cases)(
  "in $dtype, $name gives PyTorch's values and dtype",
  async ({ dtype, name, inputs, result, values }) => {
    const expected = await computed(() => tensor(values, { dtype: "float64" }), "cpu");
    for (const arrange of [(x) => x, scrambled]) {
      const output = await computed(() =>
        INTEGER_OPERATIONS[name](...inputs.map((input) => arrange(tensor(input, { dtype, device })))),
      );
      expect(output.dtype).toBe(result);
      expectClose(output, expected, 0, result === "float32" ? 2 ** -23 : 0);
    }
  },
);

test(
  "any two dtypes combine as in PyTorch",
  scoped(() => {
    const dtypeOfSum = (pair) =>
      pair
        .split(" ")
        .map((dtype) => ones([1], { dtype }))
        .reduce((a, b) => a.add(b)).dtype;
    expect(Object.keys(sums).map(dtypeOfSum)).toEqual(Object.values(sums));
  }),
);

const integers = (values, dtype = "int32") => tensor(values, { dtype, device });

test.each([
  ["sum", () => integers([255], "uint8").expand([9e6]).sum()],
  [
    "sum",
    () =>
      integers([
        [1, -2e9],
        [1, -2e9],
      ]).sum(0),
  ],
  ["prod", () => integers([65_536, 65_536]).prod()],
  ["cumsum", () => integers([2e9, 2e9, -2e9]).cumsum()],
  ["matmul", () => integers([[2e9, 2e9]]).matmul(integers([[2], [1]]))],
])("a %s that passes int32 is an error", async (name, compute) => {
  await expect(computed(compute)).rejects.toEqual(
    failure("DTYPE_MISMATCH", new RegExp(`^${name}: .*does not fit int32`)),
  );
});

test("totals that just fit int32 are exact", async () => {
  const totals = await computed(() => [
    integers([2 ** 31 - 2, 1]).sum(),
    integers([-(2 ** 31) + 1, -1]).sum(),
    integers([2e9, 2e9, -2e9 + 1]).sum(),
    integers([65_536, 0, 65_536]).prod(),
  ]);
  expect(totals.map(({ values }) => values[0])).toEqual([2 ** 31 - 1, -(2 ** 31), 2e9 + 1, 0]);
});

test("a product of integers is exact, and takes any depth", async () => {
  const [large, deep] = await computed(() => [
    integers([[1e9 + 1, 7]]).matmul(integers([[2], [1]])),
    integers([[3]])
      .expand([256, 131])
      .matmul(integers([[-2]]).expand([131, 256])),
  ]);
  expect([large.values[0], new Set(deep.values)]).toEqual([2e9 + 9, new Set([-6 * 131])]);
});
