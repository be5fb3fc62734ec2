/** Turns datasets into clips with labels. Every clip is validated first, and none is skipped silently. */

import { type Dataset, type Example, type PartReader, scanDataset } from "#host/tasks/dataset/dataset";
import { joinArrays } from "../../core/arrays.js";
import { counted, datasetError, describe, OssicleError } from "../../core/errors.js";
import { type TaskContext, throwIfCancelled } from "../../core/task-context.js";
import { framesNeeded } from "../../ctc/batch.js";
import { Speller } from "../../ctc/spelling.js";
import type { Vocabulary } from "../../ctc/vocabulary.js";
import { streamMono } from "../../media/read-audio.js";
import type { Pretrained } from "../../models/trainable.js";
import { withoutAnnotations } from "../../text/script.js";
import type { Span } from "../../text/transcript.js";
import { type Problem, summarise } from "../dataset/problems.js";
import type { Run } from "./checkpoint.js";
import { ClipDigests } from "./digest.js";
import type { TrainingSettings } from "./types.js";

export interface Clip {
  readonly path: string;
  readonly part?: Span;
  readonly labels: readonly number[];
  readonly frames: number;
  readonly seconds: number;
  /** Of its file and its transcript. */
  readonly digest: string;
}

export interface Corpus {
  readonly vocabulary: Vocabulary;
  /** For each dataset. */
  readonly clips: readonly Clip[][];
  readonly skipped: string[];
}

type Settings = Pick<TrainingSettings, "newVocabulary" | "skipInvalid" | "language" | "channel"> &
  Pick<Run, "corpusVersion"> & { encoding?: string };

/** Attention's cost grows with the square of a clip's length, and CTC learns little from very long ones. */
const MAX_CLIP_SECONDS = 60;

export async function readCorpus(
  paths: readonly string[],
  pretrained: Pretrained,
  settings: Settings,
  parts: PartReader,
  { signal, onProgress }: TaskContext,
): Promise<Corpus> {
  const datasets = await Promise.all(paths.map((path) => readExamples(path, settings)));
  const texts = datasets.map(({ examples }) => examples.map(({ text }) => text));
  const total = texts.flat().length;
  const vocabulary = chooseVocabulary(texts, pretrained, settings);
  const speller = new Speller(vocabulary, settings.language);
  const corpus = { vocabulary, clips: paths.map((): Clip[] => []), skipped: [] as string[] };
  const digests = new ClipDigests();
  let done = 0;

  for (const [index, { examples, problems: unlisted }] of datasets.entries()) {
    const problems = [...unlisted];
    for (const example of examples) {
      throwIfCancelled(signal);
      onProgress?.({ stage: "check", done: done++, total });
      const result = await validateClip(example, speller, vocabulary, pretrained, parts, settings.channel);
      if ("kind" in result) problems.push(result);
      else corpus.clips[index].push({ ...result, digest: await digests.of(result, example.text) });
    }
    const isEmpty = corpus.clips[index].length === 0;
    if (isEmpty || (problems.length > 0 && !settings.skipInvalid)) {
      throw datasetError(paths[index], summarise(problems) + (isEmpty ? "" : ". Mend them, or pass --skip-invalid"));
    }
    for (const problem of problems) corpus.skipped.push(`${paths[index]}: ${summarise([problem])}`);
  }
  return corpus;
}

async function readExamples(path: string, { encoding, corpusVersion }: Settings): Promise<Dataset> {
  const dataset = await scanDataset(path, encoding);
  const examples = dataset.examples.map((example) =>
    corpusVersion === 1 ? { ...example, part: undefined } : { ...example, text: withoutAnnotations(example.text) },
  );
  return { ...dataset, examples };
}

/** A clip's samples. Reading stops once they pass the limit on its length. */
export async function readClip(path: string, sampleRate: number, channel?: number): Promise<Float32Array> {
  const pieces: Float32Array[] = [];
  let length = 0;
  for await (const { samples } of streamMono(path, { sampleRate, channel })) {
    pieces.push(samples);
    length += samples.length;
    if (length > MAX_CLIP_SECONDS * sampleRate) break;
  }
  return joinArrays(Float32Array, pieces);
}

/**
 * If the model lacks most of the training letters, they are a new alphabet and get a new vocabulary. If it lacks a few,
 * they are typos or numbers. `texts` has the training set's first.
 */
function chooseVocabulary(texts: readonly string[][], pretrained: Pretrained, settings: Settings): Vocabulary {
  const own = pretrained.vocabulary;
  if (own && !settings.newVocabulary) {
    const speller = new Speller(own, settings.language);
    const knownLessUnknown = texts[0].reduce((balance, text) => {
      const letters = speller.spell(text).match(/\p{L}/gu) ?? [];
      return balance + letters.length - 2 * speller.unknownIn(letters).length;
    }, 0);
    if (knownLessUnknown >= 0) return own;
  }
  const [speller, characters] = [new Speller(undefined, settings.language), new Set<string>()];
  for (const text of texts.flat()) for (const character of speller.spell(text)) characters.add(character);
  characters.delete(" ");
  return pretrained.newVocabulary(characters);
}

async function validateClip(
  example: Example,
  speller: Speller,
  vocabulary: Vocabulary,
  { sampleRate, frameCount }: Pretrained,
  parts: PartReader,
  channel: number | undefined,
): Promise<Omit<Clip, "digest"> | Problem> {
  const { path, text, place } = example;
  const spelt = speller.spell(text);
  if (spelt === "") return { kind: "the transcript has no words at", place };
  const unknown = [...new Set(speller.unknownIn(spelt))].map(describe).join(" ");
  if (unknown) {
    const kind = "the model cannot write some characters (spell them out, or pass --new-vocabulary) at";
    return { kind, place: `${place} with ${unknown}` };
  }

  let [samples, part]: [Float32Array | undefined, Span | undefined] = [undefined, undefined];
  try {
    samples = (await parts.read(example))?.samples;
    if (samples) part = example.part;
    samples ??= await readClip(path, sampleRate, channel);
  } catch (error) {
    if (!(error instanceof OssicleError) || error.code === "CANCELLED") throw error;
    return { kind: "the audio cannot be read at", place: `${place} (${error.message})` };
  }
  const [seconds, frames] = [samples.length / sampleRate, frameCount(samples.length)];
  if (seconds > MAX_CLIP_SECONDS) return { kind: `the clip is over ${MAX_CLIP_SECONDS} s long at`, place };
  const labels = vocabulary.encode(spelt);
  if (framesNeeded(labels) <= frames) return { path, part, labels, frames, seconds };
  const sizes = `${counted(labels.length, "character")} in ${seconds.toFixed(2)} s`;
  return { kind: "the transcript is too long for its audio at", place: `${place} with ${sizes}` };
}
