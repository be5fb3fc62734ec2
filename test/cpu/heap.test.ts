import fc from "fast-check";
import { linear } from "ossicle/nn";
import { full, ones, rand, scope, setThreads } from "ossicle/tensor";
import { expect, test, vi } from "vitest";
import { Allocator } from "../../dist/cpu/allocator.js";
import { Heap, heap } from "../../dist/cpu/heap.js";
import { kernel } from "../../dist/cpu/kernel.js";
import { hasNativeMicrokernel } from "../../dist/cpu/microkernel/native.node.js";
import { addressOf } from "../../dist/cpu/storage.js";
import { Int, Pointer } from "../../dist/cpu/wasm/index.js";
import { failure, scoped } from "../support/check.ts";
import { script } from "../support/command.ts";

test("blocks never overlap, and merge back into one", () => {
  const SIZE = 500;
  const check = (requests) => {
    const allocator = new Allocator();
    const held = [];
    allocator.give(0, SIZE);
    for (const [size, giveBack] of requests) {
      const address = allocator.take(size);
      if (address !== undefined) {
        expect(held.filter(([start, length]) => start < address + size && address < start + length)).toEqual([]);
        expect(address + size).toBeLessThanOrEqual(SIZE);
        held.push([address, size]);
      }
      if (giveBack < held.length) allocator.give(...held.splice(giveBack, 1)[0]);
    }
    for (const block of held) allocator.give(...block);
    expect(allocator.take(SIZE)).toBe(0);
  };
  fc.assert(fc.property(fc.array(fc.tuple(fc.integer({ min: 1, max: 60 }), fc.nat(12)), { size: "medium" }), check));
});

test("a heap grows to its limit, and no further", () => {
  const small = new Heap(4);
  const address = small.allocate(3.5 * 2 ** 16);
  expect(() => small.allocate(2 ** 16)).toThrow(failure("OUT_OF_MEMORY"));
  small.free(address, 3.5 * 2 ** 16);
  expect(small.allocate(2 ** 16)).toBe(address);
});

test("kernels are not specialised by size or by a number's value", () => {
  const run = (rows, rate) =>
    scope(
      () =>
        linear(ones([rows, 33]), ones([rows + 7, 33]))
          .mul(rate)
          .sum(1)
          .data()[0],
    );
  run(20, 0.5);
  const compile = vi.spyOn(WebAssembly, "Module");
  expect([run(31, 0.25), run(57, 1.5)]).toEqual([38 * 33 * 0.25, 64 * 33 * 1.5]);
  expect(compile).not.toHaveBeenCalled();
  compile.mockRestore();
});

test(
  "workers follow the heap as it grows between jobs",
  scoped(() => {
    setThreads(3);
    for (let round = 1; round <= 24; round++)
      expect(
        full([2 ** 22], round)
          .sum()
          .item(),
      ).toBe(round * 2 ** 22);
  }),
);

test("a kernel that traps gives an error, and the pool goes on", () => {
  const stray = kernel(() => new Pointer("int32", Int.from(-64)).storeInt(1));
  for (const tasks of [1, 64])
    expect(() => stray({}, { tasks, work: 1e9 })).toThrow(failure("INTERNAL", /out of bounds/));
  expect(scope(() => ones([1e6]).sum().item())).toBe(1e6);
});

test("tensors above the 2 GiB mark work", () => {
  const product = () => linear(rand([67, 301], { seed: 1 }), rand([2003, 301], { seed: 2 }), { activation: "gelu" });
  const low = scope(() => product().data());
  // Untouched pages cost nothing. Small blocks fill the holes below the large one.
  const fillers = [[heap().allocate(2 ** 31), 2 ** 31]];
  while (fillers.length === 1 || fillers.at(-1)[0] < 2 ** 31) fillers.push([heap().allocate(2 ** 16), 2 ** 16]);
  scope(() => {
    const high = product();
    expect(addressOf(high)).toBeGreaterThan(2 ** 31);
    expect(Buffer.from(high.data().buffer).equals(Buffer.from(low.buffer))).toBe(true);
  });
  for (const block of fillers) heap().free(...block);
});

test("workers neither keep a process alive nor trip over its flags", async () => {
  const result = await script(`import { ones, setThreads } from "ossicle/tensor";
    setThreads(4);
    console.log(ones([1e6]).sum().item());
    await new Promise((resolve) => setTimeout(resolve, 500));`);
  expect(result).toEqual({ stdout: "1000000\n", stderr: "", status: 0 });
});

test.runIf(hasNativeMicrokernel("float32"))(
  "a worker that cannot use the caller's microkernel stays out of the work",
  async () => {
    const { stdout } = await script(
      `import { randn, setThreads } from "ossicle/tensor";
    const x = randn([600, 600], { seed: 1 });
    setThreads(1);
    const alone = x.matmul(x);
    process.env.OSSICLE_NATIVE = "0";
    setThreads(2);
    x.matmul(x);
    await new Promise((resolve) => setTimeout(resolve, 500));
    console.log(x.matmul(x).equal(alone));`,
    );
    expect(stdout).toMatch(/true/);
  },
);
