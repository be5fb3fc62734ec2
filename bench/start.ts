/** From the start of a process to its end, for the transcript of a 10 s clip whose model is on the disk. */
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { encodeWav } from "ossicle/audio";
import { peerPath, projectPath, readFloats, workPath } from "./files.ts";
import { median, THREADS } from "./race.ts";
import { writeSpeech } from "./speed.ts";

const ROUNDS = 11;
/** Our options, and the peer's file. */
const MODELS = {
  wav2vec2: [["--model", "facebook/wav2vec2-base-960h"], "wav2vec2-base-960h.optimised.onnx"],
  parakeet: [["--language", "en"], "parakeet/float32.onnx"],
} as const;

/** Without prepacking, onnxruntime starts sooner and runs slower. */
export async function raceStart(model: keyof typeof MODELS): Promise<void> {
  const [clip, [options, file]] = [workPath("clip.wav"), MODELS[model]];
  writeFileSync(clip, encodeWav({ samples: readFloats(await writeSpeech(10)), sampleRate: 16_000 }));
  const onnx = [projectPath("bench/runtimes/onnx-once.cjs"), peerPath(file), clip];
  const entries = Object.entries({
    Ossicle: [projectPath("dist/cli/main.js"), "transcribe", clip, ...options, "--threads", String(THREADS)],
    "onnxruntime-node": onnx,
    "onnxruntime-node, without prepacking": [...onnx, "unpacked"],
  }).map(([label, command]) => ({ label, command, runs: [] as Run[] }));

  for (let round = -1; round < ROUNDS; round++) {
    for (const { command, runs } of round % 2 === 0 ? entries : entries.toReversed()) {
      const run = runOnce(command);
      if (round >= 0) runs.push(run);
    }
  }
  const timeOf = (runs: Run[]): number => median(runs.map(({ milliseconds }) => milliseconds));
  const [ours] = entries;
  for (const { label, runs } of entries) {
    if (model === "wav2vec2" && runs[0].text !== ours.runs[0].text)
      throw new Error(`${label} gave another text: ${runs[0].text}`);
    const memory = median(runs.map(({ peakBytes }) => peakBytes)) / 1e6;
    const ratio = runs === ours.runs ? "" : ` ours is ${(timeOf(runs) / timeOf(ours.runs)).toFixed(2)}x as fast`;
    console.log(
      `  ${label.padEnd(46)} ${timeOf(runs).toFixed(0).padStart(8)} ms ${memory.toFixed(0).padStart(5)} MB${ratio}`,
    );
  }
}

interface Run {
  readonly milliseconds: number;
  readonly peakBytes: number;
  readonly text: string;
}

function runOnce(command: readonly string[]): Run {
  const start = performance.now();
  const { stdout, stderr, status } = spawnSync(
    process.execPath,
    ["--require", projectPath("bench/report-peak.cjs"), ...command],
    { encoding: "utf8" },
  );
  if (status !== 0) throw new Error(stderr);
  return {
    milliseconds: performance.now() - start,
    peakBytes: Number(stderr.trim().split("\n").at(-1)),
    text: stdout.trim(),
  };
}
