import fc from "fast-check";
import { interpolate, logMel, stft } from "ossicle/audio";
import { arange, randn, stack, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { fixture, readJson, readTensors } from "../support/files.ts";

const pytorch = readTensors("spectra.safetensors");
const CASES = readJson(fixture("spectra.json")).flatMap(([name, argument], index) =>
  [
    ["float64", 1e-9],
    ["float32", 1e-3],
  ].map(([dtype, tolerance]) => ({ name, argument, index, dtype, tolerance })),
);

test.each(CASES)(
  "$name with $argument in $dtype equals PyTorch, and so does its gradient",
  scoped(({ name, argument, index, dtype, tolerance }) => {
    const x = pytorch.tensor("x", { dtype, requiresGrad: true });
    const result = { interpolate, logMel, stft }[name](x.transpose(0, 1).contiguous().transpose(0, 1), argument);
    expectClose(result, pytorch.tensor(`${index}`), tolerance);
    result.backward(arange(result.numel(), { dtype }).sin().reshape(result.shape));
    expectClose(x.grad, pytorch.tensor(`${index} gradient`), 10 * tolerance, tolerance);
  }),
);

test(
  "a long frame finds a tone in its bin alone",
  scoped(() => {
    const tone = arange(8192, { dtype: "float64" })
      .mul((2 * Math.PI * 1001) / 8192)
      .cos();
    const spectrum = stft(tone, { nFft: 8192, center: false });
    expectClose(spectrum.flatten(), new Float64Array(2 * 4097).fill(4096, 2002, 2003), 1e-7);
  }),
);

test(
  "interpolate keeps an infinity to itself where a neighbour has no weight",
  scoped(() => expect(interpolate(tensor([1, -Infinity, 3]), 3).toArray()).toEqual([1, -Infinity, 3])),
);

test(
  "what cannot be framed is named",
  scoped(() => {
    expect(() => stft(zeros([200]), { nFft: 400 })).toThrow(failure("SHAPE_MISMATCH", /at least 201 samples/));
    expect(() => stft(zeros([900]), { nFft: 4, window: [1, 1, 1, 1, 1] })).toThrow(
      failure("INVALID_ARGUMENT", /window's length/),
    );
    expect(() => logMel(zeros([900]), { fMax: 9000 })).toThrow(failure("INVALID_ARGUMENT", /8000/));
    expect(() => interpolate(zeros([2, 0]), 3)).toThrow(failure("SHAPE_MISMATCH"));
  }),
);

test("the FFT equals the definition of the transform, for every radix, any count of frames and a strided batch", () => {
  const check = (nFft, hopLength, frames, dtype) => {
    const x = randn([(frames - 1) * hopLength + nFft, 2], { seed: 1, dtype }).transpose(0, 1);
    const window = randn([nFft], { seed: 2, dtype });
    const [bins, samples] = [nFft / 2 + 1, nFft].map((count) => arange(count, { dtype: "float64" }));
    const angles = bins
      .unsqueeze(1)
      .mul(samples)
      .mul((-2 * Math.PI) / nFft);
    const windowed = x.unfold(1, nFft, hopLength).cast("float64").mul(window).transpose(1, 2);
    const expected = stack([angles.cos().matmul(windowed), angles.sin().matmul(windowed)], -1);
    expectClose(stft(x, { nFft, hopLength, window, center: false }), expected, dtype === "float32" ? 1e-4 : 1e-10);
  };
  const lengths = fc.constantFrom(4, 8, 12, 28, 400, 512, 840);
  const [hops, counts] = [fc.integer({ min: 1, max: 200 }), fc.integer({ min: 1, max: 37 })];
  fc.assert(fc.property(lengths, hops, counts, fc.constantFrom("float32", "float64"), scoped(check)), { numRuns: 40 });
});
