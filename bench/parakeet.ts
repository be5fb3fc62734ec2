/** Parakeet and the default: speed beside onnxruntime, and errors beside transformers. */
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { type TranscribeOptions, transcribe } from "ossicle";
import { percent } from "../dist/cli/units.js";
import { countErrors, ratesOf } from "../dist/text/error-rate.js";
import { verbalize } from "../dist/text/reading/verbalize.js";
import { isEuropean, joinParts, languageOf, RATE, readClips, scaled } from "../test/support/mixes.ts";
import { dataPath, projectPath, workPath } from "./files.ts";
import { race } from "./race.ts";
import { ONNX_NODE, OSSICLE, PYTHON } from "./runtimes/index.ts";

const [TDT, CTC] = ["nvidia/parakeet-tdt-0.6b-v3", "nvidia/parakeet-ctc-0.6b"];
const CHAPTER = "1089-134686-";

interface Clip {
  readonly name: string;
  readonly text: string;
  readonly samples: Float32Array;
}

const clipsIn = (folder: string, isWanted?: (name: string) => boolean): Promise<Clip[]> =>
  readClips(dataPath(""), folder, isWanted);

export async function writeLibriSpeech(seconds: number): Promise<string> {
  const path = workPath("samples.f32");
  writeFileSync(path, joinParts(await clipsIn("librispeech")).samples.subarray(0, seconds * RATE));
  return path;
}

/** Ossicle goes from samples to timed words, with the language given. The peer runs only the encoder. */
export async function raceParakeet(seconds: number, precision: string): Promise<void> {
  const settings = { input: await writeLibriSpeech(seconds), precision, language: "en" };
  await race({ task: "parakeet", settings, runtimes: [OSSICLE, ONNX_NODE], rounds: 9 });
}

/** Ten minutes with no option, against the same with the language given. */
export async function raceLanguageChoice(precision: string): Promise<void> {
  const settings = { input: await writeLibriSpeech(600), precision };
  const baseline = { label: "with the language given", settings: { ...settings, language: "en" } };
  await race({ task: "parakeet", settings, runtimes: [OSSICLE], baseline, rounds: 2, warmsUp: false });
}

async function textsOf(clips: readonly Clip[], options: TranscribeOptions): Promise<string[]> {
  const texts: string[] = [];
  for (const { samples } of clips) texts.push((await transcribe({ samples, sampleRate: RATE }, options)).text);
  return texts;
}

function transformersTexts(model: string, folder: string, clips: readonly Clip[]): string[] {
  const stored = workPath(`${basename(model)}-${basename(folder)}.json`);
  const paths = clips.map(({ name }) => dataPath(`${folder}/${name}`));
  if (!existsSync(stored))
    writeFileSync(stored, execFileSync(PYTHON, [projectPath("reference/parakeet.py"), model, ...paths]));
  return JSON.parse(readFileSync(stored, "utf8"));
}

function wordErrorRate(clips: readonly Clip[], texts: readonly string[]): string {
  const spoken = (text: string, { name }: Clip): string => verbalize(text, languageOf(name));
  const { wer, wordErrors } = ratesOf(
    clips.map((clip, at) => countErrors(spoken(clip.text, clip), spoken(texts[at], clip))),
  );
  return `${percent(wer)} (${wordErrors})`;
}

/** The default in one precision, on clips, on a joined chapter, and on a chapter 40 dB quieter. */
export async function compareDefault(precision: TranscribeOptions["precision"]): Promise<void> {
  const sets = { librispeech: undefined, "accented/test": undefined, meetings: undefined, languages: isEuropean };
  for (const [folder, isWanted] of Object.entries(sets)) {
    const clips = await clipsIn(folder, isWanted);
    const [ours, theirs] = [await textsOf(clips, { precision }), transformersTexts(TDT, folder, clips)];
    const same = ours.filter((text, index) => text === theirs[index]).length;
    const rates = `Ossicle ${wordErrorRate(clips, ours)}, transformers ${wordErrorRate(clips, theirs)}`;
    console.log(`  ${folder}: ${rates}; the same text in ${same} of ${clips.length}`);
    const parts = clips.filter(({ name }) => name.startsWith(CHAPTER));
    if (parts.length === 0) continue;
    const chapter = { name: CHAPTER, ...joinParts(parts) };
    const byClip = wordErrorRate(
      parts,
      parts.map((part) => ours[clips.indexOf(part)]),
    );
    const quiet = { ...chapter, samples: scaled(chapter.samples, -40) };
    const [joined, joinedQuiet] = (await textsOf([chapter, quiet], { precision })).map((text) =>
      wordErrorRate([chapter], [text]),
    );
    console.log(`  a chapter: ${byClip} by clip, ${joined} joined, ${joinedQuiet} joined and quiet`);
  }
}

export async function compareParakeetCtc(): Promise<void> {
  const clips = await clipsIn("librispeech");
  const [ours, theirs] = [
    await textsOf(clips, { model: CTC, language: "en" }),
    transformersTexts(CTC, "librispeech", clips),
  ];
  console.log(`  Ossicle ${wordErrorRate(clips, ours)}, transformers ${wordErrorRate(clips, theirs)}`);
  console.log(`  The same text in ${ours.filter((text, index) => text === theirs[index]).length} of ${clips.length}`);
}

/** The languages that Parakeet lacks, by character: each Whisper with the language given, and then with no options. */
export async function compareGeneralists(): Promise<void> {
  const clips = await clipsIn("languages", (name) => !isEuropean(name));
  const letters = (text: string): string => text.replaceAll(/[\s\p{P}]/gu, "");
  for (const model of [...["base", "small", "large-v3-turbo"].map((size) => `openai/whisper-${size}`), undefined]) {
    const counts = [];
    for (const clip of clips) {
      const [text] = await textsOf([clip], model ? { model, language: languageOf(clip.name) } : {});
      counts.push(countErrors(letters(clip.text), letters(text)));
      if (!model) console.log(`    ${clip.name}: ${text.slice(0, 40)}`);
    }
    const byClip = counts.map(
      (each, index) => `${languageOf(clips[index].name)} ${Math.round(100 * ratesOf([each]).cer)}`,
    );
    console.log(`  ${model ?? "The default"}: CER ${percent(ratesOf(counts).cer)} (${byClip.join(", ")})`);
  }
}
