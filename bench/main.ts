/**
 * `npm run bench -- NAME...` runs the benchmarks whose names start with one of the NAMEs. Without any, the races.
 * `--device gpu` chooses among those for a GPU.
 */

import { availableParallelism, cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { raceInChromium } from "./browser.ts";
import { GPU_RACES } from "./gpu.ts";
import { OPERATION_RACES, raceAllOperations } from "./operations.ts";
import { ONNX_NODE, ONNX_WEB, OSSICLE, OSSICLE_WASM, onNode24, PYTORCH } from "./runtimes/index.ts";
import { compareScaling } from "./scaling.ts";
import { SEQUENCE_RACES } from "./sequence.ts";
import { raceAvx2, raceCtcLoss, raceForcedAlign, raceTrainingStep, raceWav2vec2 } from "./speed.ts";
import { raceStart } from "./start.ts";

type Benchmarks = Record<string, () => Promise<void>>;

const WHISPER_RACES: [size: string, seconds: number, rounds: number][] = [
  ["base", 30, 9],
  ["base", 300, 3],
  ["large-v3-turbo", 60, 2],
];

function wav2vec2Races(precision: string): Benchmarks {
  const [native, wasm] = [
    [OSSICLE, ONNX_NODE, PYTORCH],
    [OSSICLE_WASM, ONNX_WEB],
  ];
  return {
    [`wav2vec2 ${precision} 2 s`]: () => raceWav2vec2(2, precision, native, 25),
    [`wav2vec2 ${precision} 10 s`]: () => raceWav2vec2(10, precision, native, 25),
    [`wav2vec2 ${precision} 30 s`]: () => raceWav2vec2(30, precision, native, 11),
    [`wasm ${precision} wav2vec2 10 s`]: () => raceWav2vec2(10, precision, wasm, 9),
    [`wasm ${precision} wav2vec2 10 s on Node 24`]: () => raceWav2vec2(10, precision, wasm.map(onNode24), 9),
    [`browser ${precision} wav2vec2 10 s`]: () => raceInChromium(precision),
  };
}

const RACES: Benchmarks = {
  ...Object.fromEntries(
    ["auto", "float32", "int8"].flatMap((precision) =>
      [3, 10, 30].map((seconds) => [
        `parakeet ${precision} ${seconds} s`,
        async () => (await import("./parakeet.ts")).raceParakeet(seconds, precision),
      ]),
    ),
  ),
  ...wav2vec2Races("auto"),
  ...wav2vec2Races("float32"),
  "avx2 wav2vec2 10 s": raceAvx2,
  "wav2vec2 int8 10 s": () => raceWav2vec2(10, "int8", [OSSICLE, ONNX_NODE], 25),
  "start wav2vec2": () => raceStart("wav2vec2"),
  "start parakeet": () => raceStart("parakeet"),
  scaling: compareScaling,
  ...Object.fromEntries(
    WHISPER_RACES.flatMap(([size, seconds, rounds]) =>
      ["auto", "int8"].map((precision) => [
        `whisper-${size} ${precision} ${seconds} s`,
        async () => (await import("./whisper.ts")).raceWhisper(size, seconds, precision, rounds),
      ]),
    ),
  ),
  operations: raceAllOperations,
  ...OPERATION_RACES,
  ...SEQUENCE_RACES,
  "ctc 150 frames, 40 labels, 28 classes, batch 64": () => raceCtcLoss(150, 40, 28, 64),
  "ctc 150 frames, 20 labels, 5,000 classes, batch 64": () => raceCtcLoss(150, 20, 5000, 64),
  "ctc 1,000 frames, 200 labels, 32 classes, batch 16": () => raceCtcLoss(1000, 200, 32, 16),
  "forcedAlign 30,000 frames, 8,000 labels": raceForcedAlign,
  "training step 2 x 5 s": raceTrainingStep,
};

/** These take many minutes, so they run only by name. */
const STUDIES: Benchmarks = {
  "accuracy logits": async () => (await import("./accuracy.ts")).compareAccuracy(),
  "accuracy auto": async () => (await import("./accuracy.ts")).comparePrecision("auto"),
  "accuracy int8": async () => (await import("./accuracy.ts")).comparePrecision("int8"),
  "default auto": async () => (await import("./parakeet.ts")).compareDefault("auto"),
  "default float32": async () => (await import("./parakeet.ts")).compareDefault("float32"),
  "default int8": async () => (await import("./parakeet.ts")).compareDefault("int8"),
  "default language choice auto": async () => (await import("./parakeet.ts")).raceLanguageChoice("auto"),
  "default language choice float32": async () => (await import("./parakeet.ts")).raceLanguageChoice("float32"),
  "default other languages": async () => (await import("./parakeet.ts")).compareGeneralists(),
  "parakeet-ctc": async () => (await import("./parakeet.ts")).compareParakeetCtc(),
  "long-audio": async () => (await import("./long-audio.ts")).measureLongAudio(),
  "live alone": async () => (await import("./live.ts")).measureLive(),
  "live beside a file": async () => (await import("./live.ts")).measureLive(true),
  "live in chromium": async () => (await import("./live.ts")).measureLiveInChromium(),
  "live hour": async () => (await import("./live.ts")).measureLiveHour(),
  "server load parakeet": async () => (await import("./server.ts")).measureLoad("nvidia/parakeet-tdt-0.6b-v3"),
  "server load whisper-base": async () => (await import("./server.ts")).measureLoad("openai/whisper-base"),
  "server beside a file": async () => (await import("./server.ts")).measureBesideFile(),
  "align boundaries": async () => (await import("./alignment.ts")).compareBoundaries(),
  "align hours": async () => (await import("./alignment.ts")).measureLongAlignments(),
  "beam wav2letter": async () => (await import("./decoding.ts")).raceBeamSearch("lm/wav2letter/lm.arpa.gz"),
  "beam mfa": async () => (await import("./decoding.ts")).raceBeamSearch("lm/mfa/test_lm.arpa.gz"),
  "whisper tiny": async () => (await import("./whisper.ts")).compareWhisper("tiny"),
  "whisper base": async () => (await import("./whisper.ts")).compareWhisper("base"),
  "word times": async () => (await import("./whisper.ts")).compareWordTimes(),
  robustness: async () => (await import("./robustness.ts")).compareRobustness(),
  "hotwords ctc": async () => (await import("./decoding.ts")).recoverHotwordsWithCtc(),
  "hotwords default": async () => (await import("./decoding.ts")).recoverHotwordsByDefault(),
  ngram: async () => (await import("./decoding.ts")).loadLargeNgram(),
  "finetune accents": async () => (await import("./finetuning.ts")).adaptToAccents(),
  "finetune alphabet": async () => (await import("./finetuning.ts")).learnNewAlphabet(),
  "finetune large": async () => (await import("./finetuning.ts")).stepLargeModel(),
  digits: async () => (await import("./finetuning.ts")).recogniseDigits(),
};

const { values, positionals: names } = parseArgs({
  options: { device: { type: "string", default: "cpu" } },
  allowPositionals: true,
});
if (!["cpu", "gpu"].includes(values.device)) throw new Error("The devices are cpu and gpu.");
const [races, studies] = values.device === "gpu" ? [GPU_RACES, {}] : [RACES, STUDIES];
const all = Object.entries<Benchmarks[string]>({ ...races, ...studies });
const chosen =
  names.length > 0 ? all.filter(([name]) => names.some((start) => name.startsWith(start))) : Object.entries(races);
if (chosen.length === 0) throw new Error(`The benchmarks are: ${all.map(([name]) => name).join("; ")}.`);

const gibibytes = Math.round(totalmem() / 2 ** 30);
console.log(`${cpus()[0].model}, ${availableParallelism()} cores, ${gibibytes} GiB; Node ${process.versions.node}`);
for (const [name, run] of chosen) {
  console.log(`\n${name}`);
  await run();
}
