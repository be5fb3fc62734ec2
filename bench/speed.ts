import { writeFileSync } from "node:fs";
import { readAudio } from "ossicle/audio";
import type { Runtime } from "./contender.ts";
import { projectPath, workPath } from "./files.ts";
import { race } from "./race.ts";

/** The logits of the sample, repeated to last `seconds`. */
export async function raceWav2vec2(seconds: number, runtimes: readonly Runtime[], rounds: number): Promise<void> {
  const { samples, sampleRate } = await readAudio(projectPath("samples/welcome.flac"));
  const input = workPath("samples.f32");
  writeFileSync(
    input,
    Float32Array.from({ length: seconds * sampleRate }, (_, index) => samples[index % samples.length]),
  );
  await race({ task: "wav2vec2", settings: { input }, runtimes, tolerance: 1e-2, rounds });
}
