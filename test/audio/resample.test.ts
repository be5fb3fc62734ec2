import fc from "fast-check";
import { Resampler, resample } from "ossicle/audio";
import { rand, scope, tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";

const RATES = [
  [44_100, 16_000],
  [48_000, 16_000],
  [8_000, 16_000],
  [11_025, 16_000],
  [44_101, 16_000],
  [16_000, 44_101],
];

const tone = (hertz, rate, length) =>
  Float32Array.from({ length }, (_, n) => Math.sin((2 * Math.PI * hertz * n) / rate));
const resampled = (samples, from, to) => scope(() => resample(tensor(samples), from, to).data());
const middle = (samples) => samples.subarray(samples.length / 4, (3 * samples.length) / 4);
const amplitude = (decibels) => 10 ** (decibels / 20);

test.each(RATES)(
  "from %i to %i Hz, tones up to 90%% of the lower Nyquist rate keep their level and phase",
  (from, to) => {
    for (const share of [0.01, 0.3, 0.77, 0.9]) {
      const hertz = (share * Math.min(from, to)) / 2;
      // This bound also holds the images of an upsampled tone down, and is far inside 0.1 dB.
      expectClose(middle(resampled(tone(hertz, from, from), from, to)), middle(tone(hertz, to, to)), amplitude(-80));
    }
  },
);

test.each(RATES.filter(([from, to]) => from > to))("from %i to %i Hz, aliases stay under -80 dB", (from, to) => {
  for (const hertz of [8_001, 8_020, 8_060, 8_150, 10_000, 15_999, 21_000]) {
    const output = middle(resampled(tone(hertz, from, from), from, to));
    expectClose(output, new Float32Array(output.length), amplitude(-80));
  }
});

test("a click at the end of ten minutes is on time to the sample", () => {
  const samples = new Float32Array(600 * 44_100);
  samples[samples.length - 441] = 1;
  const output = resampled(samples, 44_100, 16_000);
  const peak = 600 * 16_000 - 160;
  expect(output.length).toBe(600 * 16_000);
  expect(output.indexOf(Math.max(...output.subarray(-1000)))).toBe(peak);
  expect(output[peak - 1]).toBeCloseTo(output[peak + 1], 7);
});

test("pieces fed to a Resampler join to the same samples", () => {
  const check = ([from, to], lengths) => {
    const pieces = lengths.map((length, seed) => scope(() => rand([length], { seed }).data()));
    const whole = Float32Array.from(pieces.flatMap((piece) => [...piece]));
    const resampler = new Resampler(from, to);
    const joined = [...pieces.flatMap((piece) => [...resampler.push(piece)]), ...resampler.flush()];
    expect(joined.length).toBe(Math.ceil((whole.length * to) / from));
    expectClose(joined, resampled(whole, from, to), 0);
  };
  fc.assert(fc.property(fc.constantFrom(...RATES, [9, 9]), fc.array(fc.nat(900), { maxLength: 6 }), check), {
    numRuns: 50,
  });
});

test(
  "each row of a batch is resampled alone, in its own dtype",
  scoped(() => {
    const rows = rand([301, 2], { seed: 1, dtype: "float64" }).transpose(0, 1);
    const output = resample(rows, 3, 2);
    expect([output.shape, output.dtype]).toEqual([[2, 201], "float64"]);
    expectClose(output.slice(1), resample(rows.slice(1).cast("float32"), 3, 2), 1e-6);
    expect(() => resample(rows, 44_100.5, 16_000)).toThrow(failure("INVALID_ARGUMENT", /whole number/));
  }),
);
