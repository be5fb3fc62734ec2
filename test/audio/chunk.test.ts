import fc from "fast-check";
import { chunk, fromPcm16, overlapAdd } from "ossicle/audio";
import { rand, tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, scoped } from "../support/check.ts";

const frames = (count) =>
  tensor(
    Array.from({ length: count }, (_, index) => index + 1),
    { shape: [1, count, 1] },
  );

test(
  "11 frames in chunks of 4 give three chunks, or two whole ones",
  scoped(() => {
    expect(chunk(frames(11), { size: 4, hop: 4 }).squeeze().toArray()).toEqual([
      [1, 2, 3, 4],
      [5, 6, 7, 8],
      [9, 10, 11, 0],
    ]);
    expect(chunk(frames(11), { size: 4, hop: 4, tail: "drop" }).shape).toEqual([1, 2, 4, 1]);
    expect(chunk(frames(3), { size: 4, hop: 2, tail: "drop" }).shape).toEqual([1, 0, 4, 1]);
    expect(chunk(frames(0), { size: 4, hop: 2 }).shape).toEqual([1, 0, 4, 1]);
  }),
);

test("overlapAdd undoes chunk, under any positive window", () => {
  const check = (length, hop, overlap) => {
    const [x, size] = [rand([2, length, 3], { seed: 1 }), hop + overlap];
    const window = rand([size], { seed: 2 }).add(0.1);
    expectClose(overlapAdd(chunk(x, { size, hop }), { hop, length, window }), x, 1e-6);
  };
  fc.assert(fc.property(fc.nat(40), fc.integer({ min: 1, max: 7 }), fc.nat(12), scoped(check)));
});

test(
  "overlapAdd takes a weighted mean, gives 0 where no chunk lies, and has a gradient",
  scoped(() => {
    const chunks = tensor([1, 2, 10, 20], { shape: [1, 2, 2, 1], requiresGrad: true });
    expect([...overlapAdd(chunks, { hop: 3, length: 6 }).data()]).toEqual([1, 2, 0, 10, 20, 0]);
    const joined = overlapAdd(chunks, { hop: 1, window: [3, 1] });
    expect([...joined.data()]).toEqual([1, 8, 20]);
    joined.backward(tensor([1, 4, 5], { shape: [1, 3, 1] }));
    expect([...chunks.grad.data()]).toEqual([1, 1, 3, 5]);
  }),
);

test(
  "fromPcm16 divides by 32768",
  scoped(() => {
    expect(fromPcm16(Int16Array.of(-32768, 0, 16384, 32767), [2, 2]).toArray()).toEqual([
      [-1, 0],
      [0.5, 32767 / 32768],
    ]);
  }),
);
