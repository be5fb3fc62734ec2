import { describe, expect, test } from "vitest";
import { expectClose, scoped } from "../support/check.ts";
import { readTensors } from "../support/files.ts";
import { OPERATIONS } from "../support/operations.ts";

const pytorch = readTensors("operations.safetensors");
const TOLERANCES = { float32: 5e-6, float64: 1e-13 };
const NAMES = Object.keys(OPERATIONS);

/** The same values, with the axes in reverse order in memory. */
function scrambled(x) {
  const reversed = x.shape.map((_, axis) => x.ndim - 1 - axis);
  return x.permute(reversed).clone().permute(reversed);
}

function inputsOf(name, dtype, arrange) {
  return [0, 1, 2, 3]
    .filter((index) => pytorch.has(`${name}.input${index}`))
    .map((index) => arrange(pytorch.tensor(`${name}.input${index}`, { dtype })));
}

describe.each([
  ["float32", "dense", (x) => x],
  ["float32", "strided", scrambled],
  ["float64", "dense", (x) => x],
  ["float64", "strided", scrambled],
])("in %s on %s inputs", (dtype, _, arrange) => {
  function expectAsPyTorch(actual, key) {
    expect(actual.dtype).toBe(dtype);
    expectClose(actual, pytorch.tensor(key), TOLERANCES[dtype], TOLERANCES[dtype]);
  }

  test.each(NAMES)(
    "%s gives PyTorch's values",
    scoped((name) => expectAsPyTorch(OPERATIONS[name](...inputsOf(name, dtype, arrange)), `${name}.output`)),
  );

  test.each(NAMES)(
    "%s gives PyTorch's gradients",
    scoped((name) => {
      const inputs = inputsOf(name, dtype, arrange);
      for (const input of inputs) input.requiresGrad = true;
      const output = OPERATIONS[name](...inputs);
      expectAsPyTorch(output, `${name}.output`);
      output.backward(arrange(pytorch.tensor(`${name}.upstream`, { dtype })));
      for (const [index, input] of inputs.entries()) expectAsPyTorch(input.grad, `${name}.gradient${index}`);
    }),
  );
});
