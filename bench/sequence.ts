/** Races of the sequence operations and of resampling, each against what a Python user would reach for. */
import { writeFileSync } from "node:fs";
import { arange, rand, randn, scope, type Tensor } from "ossicle/tensor";
import type { Runtime } from "./contender.ts";
import { workPath } from "./files.ts";
import { race } from "./race.ts";
import { MONOTONIC_ALIGN, OSSICLE, PYTORCH, PYTORCH_POOLED, TORCHAUDIO } from "./runtimes/index.ts";

const normal = (shape: number[], seed: number) => (): Tensor => randn(shape, { seed });

function raceOn(name: string, makers: (() => Tensor)[], peers: readonly Runtime[], tolerance: number): Promise<void> {
  const inputs = makers.map((make, index) =>
    scope(() => {
      const [input, path] = [make(), workPath(`input${index}.f32`)];
      writeFileSync(path, input.data());
      return { path, shape: input.shape };
    }),
  );
  const settings = { name, inputs, dtype: "float32", parameters: [] };
  return race({ task: "operation", settings, runtimes: [OSSICLE, ...peers], tolerance, rounds: 11 });
}

/**
 * A minute of a tone that fades in and out, since resamplers treat the ends and the highest pitches each in their own
 * way.
 */
function tone(): Tensor {
  const time = arange(60 * 44_100, { dtype: "float64" }).div(44_100);
  return time
    .mul(2 * Math.PI * 440)
    .sin()
    .mul(time.mul(Math.PI / 60).sin())
    .cast("float32");
}

export const SEQUENCE_RACES = {
  "quantize 10,000 x 256, 1,024 codes": () =>
    raceOn("quantize", [normal([10_000, 256], 0), normal([1024, 256], 1)], [PYTORCH, PYTORCH_POOLED], 0),
  // Sums in float32 can move a draw to a neighbouring class.
  "sample 64 x 50,257, top-p 0.9": () =>
    raceOn("sample", [normal([64, 50_257], 0), () => rand([64], { seed: 1 })], [PYTORCH, PYTORCH_POOLED], 5),
  "monotonicAlign 16 x 200 x 1,000": () => raceOn("monotonicAlign", [normal([16, 200, 1000], 0)], [MONOTONIC_ALIGN], 0),
  "resample 60 s, 44.1 to 16 kHz": () => raceOn("resample", [tone], [TORCHAUDIO], 1e-3),
};
