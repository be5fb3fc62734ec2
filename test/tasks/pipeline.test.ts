/** The pipeline on real speech, under a recogniser that makes the mistakes that it is told to. */
import fc from "fast-check";
import { readAudio } from "ossicle/audio";
import { expect, test } from "vitest";
import { JobQueue } from "../../dist/engine/scheduler.js";
import { likeliestLanguages } from "../../dist/tasks/transcribe/languages.js";
import { PassageReader } from "../../dist/tasks/transcribe/passage-reader.js";
import { Pipeline } from "../../dist/tasks/transcribe/pipeline.js";
import { expectClose } from "../support/check.ts";
import { SAMPLE } from "../support/files.ts";
import { joinParts, RATE, scaled, silence } from "../support/mixes.ts";
import { wordsOf } from "../support/speech.ts";

const speech = await readAudio(SAMPLE);
const SECONDS = speech.samples.length / RATE;
const STEP = 0.25;
/** An offset makes no sound, so it can mark a language. */
const german = { samples: speech.samples.map((sample) => sample + 0.01) };
const at = (samples, { start, end }) => samples.subarray(Math.round(start * RATE), Math.round(end * RATE));
const meanOf = (samples) => samples.reduce((total, sample) => total + sample, 0) / samples.length;

/** A word for each quarter of a second that is loud enough. */
function wordsIn(samples) {
  return Array.from({ length: Math.floor(samples.length / RATE / STEP) }, (_, index) => {
    const span = { start: index * STEP, end: (index + 1) * STEP };
    return at(samples, span).some((sample) => Math.abs(sample) > 0.05)
      ? { word: `w${"abcdefghijklmnopqrstuvwxyz"[index % 26]}x`, space: " ", ...span, score: 0.9 }
      : [];
  }).flat();
}

async function run(
  parts,
  {
    mistake = (words) => words,
    pieceLength = 50_000,
    maxSeconds = 30,
    targetSeconds,
    confusedPast = Infinity,
    germanScores = { de: 0, en: -7 },
    blursLastUtterance = false,
    ...options
  } = {},
) {
  const passages = [];
  async function encode(samples, utterances) {
    const seconds = samples.length / RATE;
    passages.push(seconds);
    const clear = (part) => (meanOf(part) > 0.005 ? germanScores : { de: -7, en: 0 });
    const scoresOf = (part) => new Map(Object.entries(seconds > confusedPast ? { de: -0.6, en: -0.8 } : clear(part)));
    const scores = utterances.map((span) => scoresOf(at(samples, span)));
    const isBlurred = blursLastUtterance && seconds > SECONDS + 2;
    if (isBlurred) scores[scores.length - 1] = new Map(Object.entries({ de: -0.8, en: -0.6 }));
    return {
      languages: { whole: isBlurred ? scores[0] : scoresOf(samples), utterances: scores },
      words: () => mistake(wordsIn(samples), seconds),
      [Symbol.dispose]() {},
    };
  }
  const decode = async (batch) => batch.map(({ encoded }) => encoded.words());
  const recognizer = { maxSeconds, targetSeconds, punctuates: true, hallucinationScore: 0.55, encode, decode };
  const queue = new JobQueue(options.signal);
  const pipeline = new Pipeline(new PassageReader("mock", recognizer, queue), {
    queue,
    sampleRate: RATE,
    ...options,
  });
  const { samples } = joinParts(parts);
  for (let start = 0; start < samples.length; start += pieceLength)
    await pipeline.push(samples.subarray(start, start + pieceLength));
  const transcript = await pipeline.finish();
  return { ...transcript, passages, words: wordsOf(transcript) };
}

const COUNT = wordsIn(speech.samples).length;
/** Its grid of words falls differently in each passage. */
const expectSentences = ({ words }, times) =>
  expect(Math.abs(words.length - times * COUNT)).toBeLessThanOrEqual(2 * times);

test("silence is left out of the passages, and the words keep their times in the recording", async () => {
  const result = await run([silence(20), speech, silence(25), speech, silence(50)]);
  expect(result.passages).toEqual([expect.toSatisfy((seconds) => seconds < 2 * SECONDS + 3)]);
  expectSentences(result, 2);
  const starts = [20, 45 + SECONDS];
  const isInSpeech = ({ start, end }) => starts.some((from) => start > from - 0.3 && end < from + SECONDS + 0.3);
  expect(result.words.filter((word) => !isInSpeech(word))).toEqual([]);
  expect(result.warnings).toEqual([]);
});

test("long speech is cut into passages that fit, however its samples are pushed", async () => {
  const parts = [speech, speech, silence(3), speech, german];
  const check = async (pieceLength, maxSeconds) => {
    const result = await run(parts, { pieceLength, maxSeconds });
    expect(result).toEqual(await run(parts, { maxSeconds }));
    expect(Math.max(...result.passages)).toBeLessThanOrEqual(maxSeconds);
    const times = [0, ...result.words.flatMap(({ start, end }) => [start, end]), result.duration];
    expect(times).toEqual(times.toSorted((a, b) => a - b));
  };
  const lengths = fc.integer({ min: 997, max: 700_001 });
  await fc.assert(fc.asyncProperty(lengths, fc.constantFrom(2, 11, 30), check), { numRuns: 8, seed: 1 });
});

test.each([-76, 90])("a voice that is %i dB from the others is brought to their level", async (decibels) => {
  const other = { samples: scaled(speech.samples, decibels) };
  const { words, passages } = await run([speech, silence(1), other, silence(1), speech]);
  const own = words.filter(({ start }) => start > SECONDS + 0.5 && start < 2 * SECONDS + 1.5);
  expect(own.length).toBeGreaterThan(0.8 * COUNT);
  // A retry would find the words too, by normalising that voice alone.
  expect(passages).toHaveLength(1);
});

test.each([
  ["stops early", (words) => words.filter(({ start }) => start < 5)],
  ["skips a sentence", (words) => words.filter(({ start }) => start < 8 || start > 11.5)],
  [
    "stretches a word over a sentence",
    (words) =>
      words
        .filter(({ start }) => start < 8 || start > 11.5)
        .map((word) => (word.end === 8 ? { ...word, end: 11.5 } : word)),
  ],
  ["writes nothing", () => []],
])("speech is recognised again by itself if the model %s", async (_, fault) => {
  const result = await run([speech, speech, speech], {
    mistake: (words, seconds) => (seconds > 20 ? fault(words) : words),
  });
  expectSentences(result, 3);
  expect(result.warnings).toEqual([]);
});

test("a model that writes only the first of many repeats is asked until it has written them all", async () => {
  const mistake = (words) => words.filter(({ start }) => start < words[0].start + 4.2);
  const { words, warnings } = await run([speech, silence(0.5), speech, silence(0.5), speech], { mistake });
  expect([words.length > 2.7 * COUNT, warnings]).toEqual([true, []]);
});

test("speech that never gets words, and words that score badly, get warnings with their times", async () => {
  const wordless = await run([silence(40), speech], { mistake: () => [] });
  expect(wordless.warnings).toMatchObject([{ code: "UNTRANSCRIBED_SPEECH" }]);
  expectClose([wordless.warnings[0].start, wordless.warnings[0].end], [40, 40 + SECONDS], 0.7);

  const mistake = (words) => words.map((word, index) => (index >= 4 && index < 9 ? { ...word, score: 0.05 } : word));
  const { warnings, words } = await run([silence(40), speech], { mistake });
  expect(warnings).toMatchObject([{ code: "LOW_SCORE", message: expect.stringContaining(words[6].word) }]);
  expectClose([warnings[0].start, warnings[0].end], [words[4].start, words[8].end], 0.3);
});

test.each([
  [
    "a sentence in the silence",
    (end) =>
      ["Thank", "you."].map((word, index) => ({ word, start: end - 0.2 + 0.1 * index, end: end - 0.1 + 0.1 * index })),
  ],
  [
    "a loop",
    (end) =>
      Array.from({ length: 26 }, (_, index) => ({
        word: "again",
        start: end - 0.8 + 0.03 * index,
        end: end - 0.77 + 0.03 * index,
      })),
  ],
])("%s is dropped", async (_, invent) => {
  const ended = (words) => words.with(-1, { ...words.at(-1), word: "end." });
  const mistake = (words, seconds) => [
    ...ended(words),
    ...invent(seconds).map((word) => ({ ...word, space: " ", score: 0.6 })),
  ];
  const parts = [speech, silence(5)];
  expect((await run(parts, { mistake })).text).toBe((await run(parts, { mistake: ended })).text);
});

test("a phrase that is really said again and again, and quickly, stays", async () => {
  const refrain = (words) =>
    words.flatMap((word, index) =>
      index % 12 < 2
        ? [0, 1].map((half) => ({
            ...word,
            word: `la${(index % 12) * 2 + half}`,
            start: word.start + half / 8,
            end: word.start + (half + 0.9) / 8,
          }))
        : word,
    );
  const { words } = await run([speech, speech], { mistake: refrain });
  expect(words.filter(({ word }) => word === "la0").length).toBeGreaterThanOrEqual(5);
});

test("each segment has its own language, and the transcript the one with the most speech", async () => {
  const { segments, language } = await run([speech, silence(0.5), german, german]);
  expect([language, segments.map((segment) => segment.language)]).toEqual(["de", ["en", "de"]]);
  expectClose([segments[1].start], [SECONDS + 0.5], 0.4);
  expect((await run([german, german, silence(0.5), speech])).language).toBe("de");
});

test("unclear speech keeps the language of the passage before", async () => {
  const options = { germanScores: { de: -0.6, en: -0.8 } };
  expect((await run([german], options)).language).toBe("de");
  const { segments } = await run([speech, silence(32), german], options);
  expect(segments.at(-1)).toMatchObject({ language: "en", end: expect.closeTo(2 * SECONDS + 32, 0) });
});

test("a passage ends in a pause, and does not wait past half a minute for more speech", async () => {
  expectClose([(await run([speech, silence(1), speech], { maxSeconds: 11 })).passages[0]], [SECONDS + 0.5], 0.4);
  expect((await run([speech, silence(32), speech])).passages).toHaveLength(2);
});

test("a word that is stretched back over a pause starts after it", async () => {
  const mistake = (words) => {
    const next = words.findIndex(({ start }) => start > SECONDS + 0.5);
    return words
      .with(next, { ...words[next], word: "stretched", start: words[next - 1].end, end: words[next + 1].end })
      .toSpliced(next + 1, 1);
  };
  const { words } = await run([speech, silence(1), speech], { mistake });
  expectClose([words.find(({ word }) => word === "stretched").start], [SECONDS + 1.1], 0.25);
});

test("languages that are unclear together are identified apart", async () => {
  const { segments } = await run([speech, silence(1), german], { confusedPast: 12 });
  expect(segments.map((segment) => segment.language)).toEqual(["en", "de"]);
});

test.each([
  ["is decoded with its passage", speech, 3, ["en", "en"]],
  ["divides its passage if it is foreign", german, 5, ["en", "en", "de"]],
])("one unclear utterance is encoded alone, and %s", async (_, { samples }, encodings, languages) => {
  const sentence = { samples: samples.subarray(4.3 * RATE) };
  const { passages, segments } = await run([speech, silence(32), speech, silence(1), sentence], {
    blursLastUtterance: true,
  });
  expect([passages.length, segments.map((segment) => segment.language)]).toEqual([encodings, languages]);
});

test("speech that fits the longest passage stays whole, and more is cut to the usual length", async () => {
  expect((await run([speech, speech, speech], { targetSeconds: 10 })).passages).toHaveLength(1);
  expect((await run([speech, speech, speech, speech], { targetSeconds: 10 })).passages[0]).toBeLessThanOrEqual(10);
});

test.each([
  [
    "clear speech changes it",
    [
      [4, -7, 0],
      [4, 0, -7],
    ],
    ["de", "en"],
  ],
  [
    "one word does not",
    [
      [0.4, -5, 0],
      [4, 0, -7],
    ],
    ["en", "en"],
  ],
  [
    "nor does an accent",
    [
      [4, -1.4, -0.3],
      [3, -1.6, -0.3],
      [5, -2, -0.2],
    ],
    ["en", "en", "en"],
  ],
])("after English, %s", (_, rows, expected) => {
  const observations = rows.map(([seconds, en, de]) => ({ seconds, scores: new Map(Object.entries({ de, en })) }));
  expect(likeliestLanguages(observations, "en")).toEqual(expected);
});

test("a recording shorter than any word does not reach the model", async () => {
  const cut = (seconds) =>
    run([{ samples: at(speech.samples, { start: 1, end: 1 + seconds }) }], { speechDetection: false });
  expect((await cut(0.05)).passages).toEqual([]);
  expect((await cut(0.14)).passages).toHaveLength(1);
});

test("a chord gets no words, unless speech detection is off", async () => {
  const chord = {
    samples: silence(6).samples.map((_, index) => 0.1 * (Math.sin(0.1 * index) + Math.sin(0.15 * index))),
  };
  const unsure = (words) => words.map((word) => ({ ...word, score: 0.4 }));
  expect(await run([chord])).toMatchObject({ text: "", passages: [], warnings: [] });
  expect((await run([chord], { speechDetection: false, mistake: unsure })).words.length).toBe(6 / STEP);
});

test("the aligner's times are kept as they are, moved to the recording's", async () => {
  const aligner = async ([[first]]) => [[{ ...first, start: 2, end: 2.01 }]];
  const [{ start, end }] = (await run([silence(20), speech], { aligner })).words;
  // The passage starts 0.6 s before the first word.
  expect([start, end - start]).toEqual([expect.closeTo(21.55, 0), expect.closeTo(0.01, 3)]);
});

test("what the aligner declines keeps its times, with a warning", async () => {
  const { words, warnings } = await run([speech], { aligner: async () => "Not today." });
  expect(words).toEqual((await run([speech])).words);
  expect(warnings).toMatchObject([{ code: "NOT_ALIGNED", message: "Not today." }]);
});
