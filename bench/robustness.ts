import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { loadModel, type Model, transcribe } from "ossicle";
import { encodeWav } from "ossicle/audio";
import { percent } from "../dist/cli/units.js";
import { countErrors, ratesOf } from "../dist/text/error-rate.js";
import { verbalize } from "../dist/text/reading/verbalize.js";
import { isWarned, mixesOf, RATE, readClips, readMaterial, runsOf } from "../test/support/mixes.ts";
import { dataPath, peerPath, projectPath, workPath } from "./files.ts";
import { PYTHON } from "./runtimes/index.ts";

interface Recording {
  readonly name: string;
  readonly samples: Float32Array;
  readonly text: string;
}

interface Result {
  readonly words: readonly { word: string; start?: number; end?: number }[];
  readonly warnings: readonly { start: number; end: number }[];
}

/** The pipeline was tuned on seeds 0 to 2, which are never reported. */
const SEED = Number(process.env.SEED ?? 3);
const MIXES = Number(process.env.MIXES ?? 100);

/** Runs of lost and invented words in real and generated mixes, and words in sounds without speech. */
export async function compareRobustness(name = process.env.MODEL): Promise<void> {
  using model = name ? await loadModel(name) : undefined;
  const mixes = mixesOf(await readMaterial(dataPath("")), SEED, MIXES, { languages: model?.kind !== "ctc" });
  const sets: Record<string, Recording[]> = {
    "hard/": await readClips(dataPath(""), "hard"),
    [`mixes of seed ${SEED}`]: Array.from(mixes, (mix, index) => ({ ...mix, name: `${index} (${mix.kind})` })),
    "sounds/": await readClips(dataPath(""), "sounds"),
  };
  const peers = name === "openai/whisper-base" ? { "faster-whisper": withFasterWhisper } : {};
  const contenders = { Ossicle: (recordings: Recording[]) => withOssicle(model, recordings), ...peers };
  for (const [set, recordings] of Object.entries(sets)) {
    console.log(`  ${name ?? "The default"} on ${set}, ${recordings.length} recordings`);
    for (const [who, run] of Object.entries(contenders)) report(who, recordings, await run(recordings));
  }
}

async function withOssicle(model: Model | undefined, recordings: readonly Recording[]): Promise<Result[]> {
  const results: Result[] = [];
  for (const { samples } of recordings) {
    const { segments, warnings } = await transcribe({ samples, sampleRate: RATE }, { model });
    results.push({ words: segments.flatMap(({ words }) => words), warnings });
  }
  return results;
}

function withFasterWhisper(recordings: readonly Recording[]): Result[] {
  const paths = recordings.map(({ samples }, index) => {
    writeFileSync(workPath(`mix-${index}.wav`), encodeWav({ samples, sampleRate: RATE }));
    return workPath(`mix-${index}.wav`);
  });
  const output = execFileSync(PYTHON, [projectPath("reference/faster.py"), peerPath("whisper-base-ct2"), ...paths]);
  return JSON.parse(String(output)).map((text: string) => ({
    words: (text.match(/\S+/g) ?? []).map((word) => ({ word })),
    warnings: [],
  }));
}

function report(who: string, recordings: readonly Recording[], results: readonly Result[]): void {
  if (recordings.every(({ text }) => text === "")) {
    const spoken = recordings.filter((_, index) => results[index].words.length > 0).map(({ name }) => name);
    console.log(`    ${who}: ${spoken.length} get words${spoken.length > 0 ? ` (${spoken.join(", ")})` : ""}`);
    return;
  }
  const runs = recordings.flatMap((recording, index) =>
    runsOf(recording, results[index].words).map((run) => ({
      ...run,
      name: recording.name,
      isWarned: isWarned(run, results[index].warnings),
    })),
  );
  const count = (fault: string): number =>
    new Set(runs.filter((run) => run.fault === fault).map(({ name }) => name)).size;
  const errors = recordings.map(({ text }, index) =>
    countErrors(verbalize(text), verbalize(results[index].words.map(({ word }) => word).join(" "))),
  );
  const warned = results.filter(({ warnings }) => warnings.length > 0).length;
  console.log(
    `    ${who}: ${count("lost")} lose words, ${count("invented")} gain words, ${warned} warn; WER ${percent(ratesOf(errors).wer)}`,
  );
  for (const { name, fault, words, isWarned } of runs)
    console.log(`      ${name}: ${fault}${isWarned ? ", with a warning" : ""}: ${words.slice(0, 12).join(" ")}`);
}
