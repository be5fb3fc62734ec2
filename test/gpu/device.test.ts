import { resample } from "ossicle/audio";
import { beamDecode, forcedAlign, greedyDecode } from "ossicle/ctc";
import { bestSequences, monotonicAlign, monotonicArgmax, quantize, sample } from "ossicle/sequence";
import { initGpu, memory, ones, scope, tensor, zeros } from "ossicle/tensor";
import { expect, onTestFinished, test, vi } from "vitest";
import { runToEnd } from "../../dist/core/steps.js";
import { ModelCache } from "../../dist/engine/model-cache.js";
import { gpu } from "../../dist/gpu/device.js";
import { failure, scoped } from "../support/check.ts";
import { ossicle, script } from "../support/command.ts";
import { computed, device } from "../support/device.ts";
import { fixture, SAMPLE, TINY_MODEL } from "../support/files.ts";

const valuesOf = async (body) => [...(await computed(body)).values];

function spyOn(object, method) {
  const spy = vi.spyOn(object, method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test.each(["float32", "float16", "bfloat16", "int32", "uint8", "bool"])(
  "%s goes to the GPU and back, from any offset",
  async (dtype) => {
    using x = tensor([1, 0, 3, 0, 5, 6, 0], { dtype });
    using part = scope(() => x.toGpu().slice([3, 6]));
    using back = await part.toCpu();
    expect([back.device, back.dtype, [...back.data()]]).toEqual(["cpu", dtype, [...x.data().subarray(3, 6)]]);
  },
);

test("a read gives the values at its call, even if the tensor then changes or is freed", async () => {
  const x = ones([3], { device });
  const [first, second] = [x.read(), x.mul_(2).toCpu()];
  x.dispose();
  scope(() => void tensor([7, 7, 7], { device }));
  using back = await second;
  expect([[...(await first)], back.toArray()]).toEqual([
    [1, 1, 1],
    [2, 2, 2],
  ]);
});

test("an upload into a reused buffer does not overtake the work that still reads it", async () => {
  const doubled = (value) => scope(() => tensor([value], { device }).mul(2));
  expect(await valuesOf(() => [1, 2, 3, 4].map(doubled).reduce((a, b) => a.mul(10).add(b)))).toEqual([2468]);
});

test("other sizes and numbers reuse buffers and pipelines, and many operations share a submission", async () => {
  const chain = (length, factor) =>
    valuesOf(() => {
      const x = ones([length], { device });
      for (let step = 0; step < 100; step++) scope(() => void x.add_(x.mul(0).add(factor)));
      return x.sum();
    });
  await chain(1000, 1);
  const { device: webGpu } = gpu();
  const [pipelines, buffers, submissions] = [
    spyOn(webGpu, "createComputePipeline"),
    spyOn(webGpu, "createBuffer"),
    spyOn(webGpu.queue, "submit"),
  ];
  expect(await chain(1001, 2)).toEqual([1001 * 201]);
  expect(pipelines).not.toHaveBeenCalled();
  // The one is for reading.
  expect(buffers).toHaveBeenCalledTimes(1);
  expect(submissions.mock.calls.length).toBeLessThan(10);
});

test("its tensors count in memory(), and the pool gives back what it does not need", async () => {
  const [before, made] = [memory().liveBytes, spyOn(gpu().device, "createBuffer")];
  const large = [1, 2, 3, 4].map(() => zeros([2 ** 25], { device }));
  expect(memory().liveBytes - before).toBe(2 ** 29);
  const destroyed = made.mock.results.map(({ value }) => spyOn(value, "destroy"));
  for (const x of large) x.dispose();
  expect(destroyed.filter(({ mock }) => mock.calls.length > 0).length).toBeGreaterThanOrEqual(2);
  expect(await valuesOf(() => ones([2], { device }))).toEqual([1, 1]);
});

test(
  "nothing falls back to the CPU unseen",
  scoped(() => {
    const [x, logits] = [ones([2, 2], { device }), ones([1, 2, 2], { device })];
    const calls = {
      inverse: () => x.inverse(),
      solve: () => x.solve(x),
      equal: () => x.equal(x),
      allClose: () => x.allClose(x),
      resample: () => resample(x, 8000, 16_000),
      greedyDecode: () => greedyDecode(logits),
      beamDecode: () => beamDecode(logits),
      forcedAlign: () => forcedAlign(logits, [[1]]),
      monotonicAlign: () => monotonicAlign(logits),
      monotonicArgmax: () => monotonicArgmax(logits),
      bestSequences: () => bestSequences(logits, 1),
      quantize: () => quantize(x, x),
      sample: () => sample(x),
    };
    for (const [name, call] of Object.entries(calls))
      expect(call).toThrow(failure("DEVICE_MISMATCH", new RegExp(`^${name} has no GPU kernel`)));
    expect(() => x.add(ones([2]))).toThrow(failure("DEVICE_MISMATCH", /^add: .* got GPU, CPU/));
    expect(() => x.add_(ones([2]))).toThrow(failure("DEVICE_MISMATCH", /^add_: .* got GPU, CPU/));
    expect(() => x.data()).toThrow(failure("DEVICE_MISMATCH", /read\(\)/));
    expect(() => x.cast("float64")).toThrow(failure("DTYPE_MISMATCH", /no float64/));
    expect(() => x.add(ones([3], { device }))).toThrow(failure("SHAPE_MISMATCH"));
  }),
);

test("an index out of range is an error at the next read, and harms nothing else", async () => {
  using x = tensor([1, 2, 3], { device });
  const at = (index) => tensor([0, index], { dtype: "int32", device });
  await expect(computed(() => x.gather(0, at(3)).sum())).rejects.toThrow(
    failure("INVALID_ARGUMENT", /^gather: index 3 is outside an axis of length 3/),
  );
  await expect(computed(() => x.scatterAdd(0, at(-1), x))).rejects.toThrow(
    failure("INVALID_ARGUMENT", /^scatterAdd: index -1/),
  );
  expect(await valuesOf(() => x.gather(0, at(2)))).toEqual([1, 3]);
});

test("every read under way fails on a bad index, and the element for it is 0", async () => {
  using good = tensor([1, 2, 3], { device });
  using bad = scope(() => good.gather(0, tensor([0, 7], { dtype: "int32", device })));
  const outcomes = await Promise.allSettled([good.read(), bad.read()]);
  expect(outcomes.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  expect([...(await bad.read())]).toEqual([1, 0]);
});

test("toCpu gives a copy that is in no scope, from either device", async () => {
  for (const from of ["cpu", "gpu"]) {
    using x = ones([2], { device: from });
    using copy = await scope(() => [x.toCpu()])[0];
    expect([copy.add_(1).toArray(), [...(await x.read())]]).toEqual([
      [2, 2],
      [1, 1],
    ]);
  }
});

test("a tensor past the largest buffer is refused at once, and the GPU carries on", async () => {
  const { pool } = gpu();
  const { largest } = pool;
  onTestFinished(() => void Object.assign(pool, { largest }));
  pool.largest = 1024;
  expect(() => zeros([257], { device })).toThrow(failure("OUT_OF_MEMORY", /at most 1024 bytes, but one needs 1028/));
  expect(await valuesOf(() => ones([256], { device }).sum())).toEqual([256]);
});

test.each([
  ["is lost", "GPU_UNAVAILABLE", /was lost/, (webGpu) => webGpu.destroy()],
  [
    "runs out of memory",
    "OUT_OF_MEMORY",
    /ran out of memory \(No room\)/,
    (webGpu) => spyOn(webGpu, "popErrorScope").mockResolvedValueOnce({ message: "No room" }),
  ],
])("when the GPU %s, its tensors say so, and it can be opened again", async (_, code, message, breakIt) => {
  using x = ones([2], { device });
  breakIt(gpu().device);
  await expect(x.read()).rejects.toThrow(failure(code, message));
  expect(() => x.add(1)).toThrow(failure(code, message));
  await initGpu();
  expect(() => x.add(1)).toThrow(failure(code, message));
  expect(await valuesOf(() => ones([2], { device }).add(1))).toEqual([2, 2]);
});

test("a model that was asked for by name is loaded again after the GPU is lost", async () => {
  const [cache, named] = [new ModelCache(), { name: TINY_MODEL, device }];
  const logitsOf = (model) =>
    valuesOf(() => runToEnd(model.ctc.logits(Float32Array.from({ length: 400 }, (_, index) => Math.sin(index)))));
  async function use() {
    using lease = await cache.lease(named, {});
    return lease.model;
  }
  const first = await use();
  const before = await logitsOf(first);
  gpu().device.destroy();
  await expect(logitsOf(first)).rejects.toThrow(failure("GPU_UNAVAILABLE"));
  expect(await logitsOf(await use())).toEqual(before);
  cache.shrinkTo(0);
});

test("without an adapter, the command says so and writes nothing", async () => {
  const result = await ossicle(["transcribe", SAMPLE, "--model", TINY_MODEL, "--device", "gpu"], {
    env: { VK_ICD_FILENAMES: "absent.json" },
  });
  expect(result).toMatchObject({
    stdout: "",
    stderr: expect.stringContaining("No WebGPU adapter was found"),
    status: 1,
  });
});

test("a program that used the GPU on its own thread and in the engine ends by itself", async () => {
  const result = await script(`import { loadModel } from "ossicle";
    import { initGpu, tensor } from "ossicle/tensor";
    await initGpu();
    const model = await loadModel(${JSON.stringify(TINY_MODEL)}, { device: "gpu" });
    const logits = await model.logits(new Float32Array(400));
    console.log(logits.device, String(await tensor([1, 2]).toGpu().add(1).read()));
    tensor([1]).toGpu().neg();`);
  expect(result).toMatchObject({ stdout: "cpu 2,3\n", status: 0 });
});

test.each([
  ["its own thread", 'const x = rand([300, 300], { device: "gpu" }); x.matmul(x).read(); process.exit(7);'],
  [
    "the engine",
    `transcribe(${JSON.stringify(SAMPLE)}, { model: ${JSON.stringify(fixture("whisper"))}, device: "gpu",
      onProgress: () => setTimeout(() => process.exit(7), 300) });`,
  ],
])("a program can exit while the GPU works for %s", async (_, work) => {
  const result = await script(`import { transcribe } from "ossicle";
    import { initGpu, rand } from "ossicle/tensor";
    await initGpu();
    ${work}`);
  expect(result.status, result.stderr).toBe(7);
});
