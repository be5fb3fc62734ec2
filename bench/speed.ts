import { writeFileSync } from "node:fs";
import { readAudio } from "ossicle/audio";
import { rand, randn, scope } from "ossicle/tensor";
import type { Runtime, Settings } from "./contender.ts";
import { projectPath, workPath } from "./files.ts";
import { race } from "./race.ts";
import { ON_CPU, OSSICLE, OSSICLE_AVX2, TORCHAUDIO } from "./runtimes/index.ts";

/** The peers run in float32 against "auto". Only in float32 must the logits agree: `accuracy` compares the words. */
export async function raceWav2vec2(
  seconds: number,
  precision: string,
  runtimes: readonly Runtime[],
  rounds: number,
): Promise<void> {
  const settings = { input: await writeSpeech(seconds), precision };
  await race({ task: "wav2vec2", settings, runtimes, tolerance: precision === "float32" ? 1e-2 : Infinity, rounds });
}

/** Our default against our own float32, both without AVX-512. */
export async function raceAvx2(): Promise<void> {
  const settings = { input: await writeSpeech(10), precision: "auto" };
  const baseline = { label: "the same in float32", settings: { ...settings, precision: "float32" } };
  await race({ task: "wav2vec2", settings, runtimes: [OSSICLE_AVX2], baseline, rounds: 15 });
}

/** The loss and its gradient. PyTorch's own float32 gradient is off by several thousandths at 1,000 frames. */
export async function raceCtcLoss(
  frames: number,
  labels: number,
  classes: number,
  batch: number,
  runtimes = ON_CPU,
): Promise<void> {
  const settings = randomCtcProblem(frames, labels, classes, batch);
  await race({ task: "ctcLoss", settings, runtimes, tolerance: 2e-2, rounds: 11 });
}

/** Ten minutes. The answer is the path's score. torchaudio's sums are plain float32, so it finds a worse path. */
export async function raceForcedAlign(): Promise<void> {
  const settings = randomCtcProblem(30_000, 8000, 32, 1);
  const describeQuality = ([score]: Float32Array): string => `score ${score.toFixed(1)}`;
  await race({ task: "forcedAlign", settings, runtimes: [OSSICLE, TORCHAUDIO], describeQuality, rounds: 11 });
}

/** Forward, backward, clipping and AdamW, on two clips of five seconds. */
export async function raceTrainingStep(runtimes = ON_CPU): Promise<void> {
  const settings = { input: await writeSpeech(10), targets: randomTargets(2, 70, 32) };
  await race({
    task: "trainingStep",
    settings,
    runtimes,
    tolerance: 1e-2,
    rounds: 9,
  });
}

/** The sample, repeated to last `seconds`. */
export async function writeSpeech(seconds: number): Promise<string> {
  const { samples, sampleRate } = await readAudio(projectPath("samples/welcome.flac"));
  const path = workPath("samples.f32");
  writeFileSync(
    path,
    Float32Array.from({ length: seconds * sampleRate }, (_, index) => samples[index % samples.length]),
  );
  return path;
}

function randomCtcProblem(frames: number, labels: number, classes: number, batch: number): Settings {
  const [input, shape] = [workPath("logits.f32"), [batch, frames, classes]];
  writeFileSync(
    input,
    scope(() => randn(shape, { seed: 0 }).data()),
  );
  return { input, shape, targets: randomTargets(batch, labels, classes) };
}

function randomTargets(batch: number, labels: number, classes: number): unknown {
  return scope(() =>
    rand([batch, labels], { seed: 1 })
      .mul(classes - 1)
      .floor()
      .add(1)
      .toArray(),
  );
}
