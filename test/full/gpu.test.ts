import { fuse, initGpu, ones, rand, scope, tensor } from "ossicle/tensor";
import { beforeAll, expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { script } from "../support/command.ts";
import { readTensors } from "../support/files.ts";
import { OPERATIONS } from "../support/operations.ts";

const pytorch = readTensors("operations.safetensors");

beforeAll(initGpu);

/** Runs `body` in a scope, and reads the tensor that it gives. */
async function valuesOf(body) {
  using result = scope(body);
  expect(result.device).toBe("gpu");
  return await result.read();
}

test("a fused expression with broadcasting gives PyTorch's values", async () => {
  const values = await valuesOf(() =>
    OPERATIONS.fused(...[0, 1].map((index) => pytorch.tensor(`fused.input${index}`).toGpu())),
  );
  expectClose(values, pytorch.values("fused.output"), 5e-6, 5e-6);
});

test.each(["log", "sinCos", "tanh", "sigmoid", "clamp"])(
  "%s gives PyTorch's values, as closely as WGSL promises",
  async (name) => {
    const keys = [0, 1, 2].map((index) => `${name}.input${index}`).filter(pytorch.has);
    const values = await valuesOf(() => OPERATIONS[name](...keys.map((key) => pytorch.tensor(key).toGpu())));
    expectClose(values, pytorch.values(`${name}.output`), 2 ** -10);
  },
);

test("its gradient runs through the same tape", async () => {
  const values = await valuesOf(() => {
    const x = pytorch.tensor("gelu.input0", { device: "gpu", requiresGrad: true });
    OPERATIONS.gelu(x).backward(pytorch.tensor("gelu.upstream").toGpu());
    return x.grad.detach();
  });
  expectClose(values, pytorch.values("gelu.gradient0"), 5e-6, 5e-6);
});

test("views with offsets and negative strides are read right", async () => {
  const x = () => tensor([1, 2, 3, 4, 5, 6], { shape: [2, 3], device: "gpu" });
  expect([...(await valuesOf(() => x().slice(1)))]).toEqual([4, 5, 6]);
  expect([...(await valuesOf(() => x().slice(null, [null, 0, -1]).transpose(0, 1).mul(10)))]).toEqual([30, 60, 20, 50]);
});

test("more elements than one axis of workgroups covers are all computed", async () => {
  using x = rand([65_535 * 256 + 1001], { seed: 1 });
  const transform = fuse((value) => value.mul(4).sub(2).relu());
  using onGpu = scope(() => transform(x.toGpu()));
  using back = await onGpu.toCpu();
  expect(scope(() => back.ne(transform(x)).sum().item())).toBe(0);
});

test(
  "nothing falls back to the CPU unseen",
  scoped(() => {
    const x = ones([2], { device: "gpu" });
    expect(() => x.add(ones([2]))).toThrow(failure("DEVICE_MISMATCH", /both/));
    expect(() => x.sum()).toThrow(failure("DEVICE_MISMATCH", /sum has no GPU kernel/));
    expect(() => x.data()).toThrow(failure("DEVICE_MISMATCH", /read\(\)/));
    expect(() => ones([2], { dtype: "float64" }).toGpu()).toThrow(failure("DTYPE_MISMATCH"));
    expect(() => x.add(ones([3], { device: "gpu" }))).toThrow(failure("SHAPE_MISMATCH"));
  }),
);

test("a program that used the GPU ends by itself", async () => {
  const result = await script(`import { initGpu, tensor } from "ossicle/tensor";
    await initGpu();
    console.log(String(await tensor([1, 2]).toGpu().add(1).read()));`);
  expect(result).toMatchObject({ stdout: "2,3\n", status: 0 });
});
