import { execFileSync } from "node:child_process";
import { createWriteStream, existsSync, readFileSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { gunzipSync } from "node:zlib";
import { decodeLogits, evaluate, loadNgram } from "ossicle";
import { percent } from "../dist/cli/units.js";
import { readDataset } from "../dist/tasks/dataset/dataset.node.js";
import { countErrors, normalisedWords, ratesOf } from "../dist/text/error-rate.js";
import { verbalize } from "../dist/text/reading/verbalize.js";
import { clipsWithLogits, loadDefaultModel } from "./corpus.ts";
import { dataPath, projectPath, readFloats, workPath } from "./files.ts";
import { race } from "./race.ts";
import { FLASHLIGHT, OSSICLE, PYCTCDECODE, PYCTCDECODE_POOL } from "./runtimes/index.ts";

/** A word is rare if it is not among this many of the likeliest in wav2letter's language model. */
const COMMON_WORDS = 5000;

/** All LibriSpeech clips through a beam search with a language model of the test data. */
export async function raceBeamSearch(languageModel: string): Promise<void> {
  using model = await loadDefaultModel();
  const [clips, lm] = [await clipsWithLogits(model, "librispeech"), workPath("lm.arpa")];
  writeFileSync(lm, gunzipSync(readFileSync(dataPath(languageModel))));
  const settings = {
    inputs: clips.map(({ logits }) => logits),
    tokens: model.vocabulary.tokens,
    lm,
    beam: 100,
    weight: 0.5,
    bonus: 1.5,
  };
  function describeQuality(answer: Float32Array): string {
    const texts = String.fromCodePoint(...answer).split("\n");
    return `WER ${percent(ratesOf(clips.map(({ text }, index) => countErrors(text, texts[index]))).wer)}`;
  }
  await race({
    task: "beam",
    settings,
    runtimes: [OSSICLE, PYCTCDECODE, PYCTCDECODE_POOL, FLASHLIGHT],
    describeQuality,
    rounds: 7,
  });
}

type DecodeAll = (hotwords?: string[]) => Promise<string[]>;

export async function recoverHotwordsWithCtc(): Promise<void> {
  using model = await loadDefaultModel();
  const clips = await clipsWithLogits(model, "librispeech");
  const { vocabulary, frameSeconds } = model;
  await recoverHotwords(clips, async (hotwords) =>
    clips.map(({ logits }) => decodeLogits(readFloats(logits), { vocabulary, frameSeconds, hotwords }).text),
  );
}

export async function recoverHotwordsByDefault(): Promise<void> {
  const dataset = dataPath("librispeech");
  await recoverHotwords((await readDataset(dataset)).examples, async (hotwords) =>
    (await evaluate(dataset, { hotwords, language: "en" })).files.map(({ hypothesis }) => hypothesis),
  );
}

/** One list for all clips: the rare words that greedy decoding misses, and as many that nobody says. */
async function recoverHotwords(clips: readonly { text: string }[], decode: DecodeAll): Promise<void> {
  const wordsOf = (text: string): string[] => normalisedWords(verbalize(text));
  const decodeAll = async (hotwords?: string[]): Promise<string[][]> => (await decode(hotwords)).map(wordsOf);
  const [references, greedy] = [clips.map(({ text }) => wordsOf(text)), await decodeAll()];

  const byLikelihood = await wordsByLikelihood();
  const [common, spoken] = [new Set(byLikelihood.slice(0, COMMON_WORDS)), new Set(references.flat())];
  const missed = references.map((words, clip) =>
    words.filter((word) => !common.has(word) && !greedy[clip].includes(word)),
  );
  const wanted = new Set(missed.flat());
  const decoys = byLikelihood
    .slice(COMMON_WORDS)
    .filter((word, index) => index % 100 === 0 && !spoken.has(word))
    .slice(0, wanted.size);
  const biased = await decodeAll([...wanted, ...decoys]);

  const recovered = missed.flatMap((words, clip) => words.filter((word) => biased[clip].includes(word)));
  console.log(
    `  ${wanted.size} hotwords and ${decoys.length} decoys recover ${recovered.length} of ${missed.flat().length} missed words`,
  );
  for (const [name, hypotheses] of Object.entries({ greedy, "with hotwords": biased })) {
    const { wer } = ratesOf(references.map((words, clip) => countErrors(words.join(" "), hypotheses[clip].join(" "))));
    const others = references
      .flatMap((words, clip) => unmatched(words, hypotheses[clip]))
      .filter((word) => !wanted.has(word));
    const written = hypotheses.flat().filter((word) => decoys.includes(word));
    console.log(`  ${name}: WER ${percent(wer)}, ${others.length} other words wrong, ${written.length} decoys written`);
  }
}

/** The words of `reference` that are not in its longest common subsequence with `hypothesis`. */
function unmatched(reference: readonly string[], hypothesis: readonly string[]): string[] {
  let row: string[][] = new Array(hypothesis.length + 1).fill([]);
  for (const word of reference) {
    const next = [[...row[0], word]];
    hypothesis.forEach((other, place) => {
      const missing = [...row[place + 1], word];
      next.push(word === other ? row[place] : next[place].length < missing.length ? next[place] : missing);
    });
    row = next;
  }
  return row[hypothesis.length];
}

async function wordsByLikelihood(): Promise<string[]> {
  const lm = await loadNgram(dataPath("lm/wav2letter/lm.arpa.gz"));
  return Array.from(lm.words.keys(), (word: string) => ({ word, score: lm.score([word], { start: false })[0] }))
    .filter(({ word }) => /^[a-z']+$/.test(word))
    .sort((a, b) => b.score - a.score)
    .map(({ word }) => word);
}

/** 200,000 words, 4.8 million bigrams and 5 million trigrams. */
export async function loadLargeNgram(): Promise<void> {
  const [path, counts] = [workPath("large.arpa"), [200_000, 4_800_000, 5_000_000]];
  const word = (number: number): string => `w${(number % counts[0]).toString(36)}`;
  const bigram = (number: number): string =>
    `${word(number)} ${word(number * 31 + 7919 * Math.floor(number / counts[0]))}`;
  const ngrams = [
    word,
    bigram,
    (number: number) => `${word(number * 17 + Math.floor(number / counts[1]))} ${bigram(number % counts[1])}`,
  ];
  function* lines(): Generator<string> {
    yield `\\data\\\n${counts.map((count, index) => `ngram ${index + 1}=${count}\n`).join("")}`;
    for (const [index, count] of counts.entries()) {
      yield `\n\\${index + 1}-grams:\n`;
      for (let first = 0; first < count; first += 1000) {
        const line = (number: number): string =>
          `-${(1 + (number % 4999) / 997).toFixed(6)}\t${ngrams[index](number)}${index < 2 ? "\t-0.301030" : ""}\n`;
        yield Array.from({ length: 1000 }, (_, offset) => line(first + offset)).join("");
      }
    }
    yield "\n\\end\\\n";
  }
  if (!existsSync(path)) await pipeline(lines(), createWriteStream(path));
  execFileSync(process.execPath, ["--expose-gc", projectPath("bench/memory-run.js"), "ngram", path], {
    stdio: "inherit",
  });
}
