/** The choice between a specialist and a generalist, with recognisers that take an offset for the language. */
import { readAudio } from "ossicle/audio";
import { expect, test } from "vitest";
import { JobQueue } from "../../dist/engine/scheduler.js";
import { PassageReader } from "../../dist/tasks/transcribe/passage-reader.js";
import { Pipeline } from "../../dist/tasks/transcribe/pipeline.js";
import { RoutingReader } from "../../dist/tasks/transcribe/routing-reader.js";
import { expectClose } from "../support/check.ts";
import { SAMPLE } from "../support/files.ts";
import { joinParts, RATE, silence } from "../support/mixes.ts";

const { samples: speech } = await readAudio(SAMPLE);
const SECONDS = speech.length / RATE;
/** An offset makes no sound. An accent fools the identifier, and "mi" escapes it among English. */
const KINDS = ["en", "de", "zh", "accent", "mi", "mumble"];
const said = (kind) => [{ samples: speech.map((sample) => sample + 0.004 * KINDS.indexOf(kind)) }, silence(0.1)];
const IDENTIFIED = {
  en: { en: 0.98 },
  de: { de: 0.98 },
  zh: { zh: 0.99 },
  accent: { zh: 0.85, en: 0.14 },
  mi: { mi: 0.8, en: 0.19 },
  mumble: { en: 0.95 },
};
const SPECIALIST_SCORES = { en: 0.97, de: 0.97, accent: 0.93, zh: 0.6, mi: 0.6, mumble: 0.7 };

function kindIn(samples, { start, end }) {
  const part = samples.slice(Math.round(start * RATE), Math.round(end * RATE)).sort();
  return KINDS[Math.round(part[part.length >> 1] / 0.004)] ?? "en";
}

async function run(kinds, { hasIdentifier = true, hasGeneralist = true, isAtHand = true, batchSize, isStream } = {}) {
  const [opened, batches] = [[], []];
  const scoresOf = (kind) =>
    new Map(["en", "de", "zh", "mi"].map((code) => [code, Math.log(IDENTIFIED[kind][code] ?? 0.003)]));
  const encode = (identifies) => async (samples, utterances) => {
    const whole = { start: 0, end: samples.length / RATE };
    const isMixed = new Set(utterances.map((span) => kindIn(samples, span))).size > 1;
    const scoresIn = (span) => scoresOf(isMixed && kindIn(samples, span) === "mi" ? "en" : kindIn(samples, span));
    const languages = identifies ? { whole: scoresIn(whole), utterances: utterances.map(scoresIn) } : undefined;
    return { samples, utterances, languages, [Symbol.dispose]() {} };
  };
  const wordsOf = ({ samples, utterances }, model) =>
    utterances.flatMap((span) => {
      const kind = kindIn(samples, span);
      const count = Math.ceil((span.end - span.start) / 0.4);
      const timeOf = (index) => span.start + ((span.end - span.start) * index) / count;
      return Array.from({ length: count }, (_, index) => ({
        word: `${model}${"abcdefghijklmnopqrstuvwxyz"[index % 26]}`,
        space: " ",
        start: timeOf(index),
        end: timeOf(index + 1),
        score: model === "S" ? SPECIALIST_SCORES[kind] : 0.9,
      }));
    });
  const sizes = { maxSeconds: 30, batchSize };
  function open(model) {
    opened.push(model);
    async function decode(batch) {
      batches.push(batch.length);
      return batch.map(({ encoded }) => wordsOf(encoded, model));
    }
    return new PassageReader(model, {
      ...sizes,
      punctuates: true,
      hallucinationScore: 0.5,
      encode: encode(model === "G"),
      decode,
    });
  }
  const reader = new RoutingReader({
    model: "S",
    sizes,
    languages: ["en", "de"],
    identifier: hasIdentifier ? { encode: encode(true) } : undefined,
    specialist: async () => open("S"),
    isSpecialistAtHand: async () => isAtHand,
    generalist: hasGeneralist ? async () => open("G") : undefined,
  });
  const pipeline = new Pipeline(reader, { sampleRate: RATE, queue: new JobQueue(), isStream, onSegment() {} });
  await pipeline.push(joinParts(kinds.flatMap(said)).samples);
  const transcript = await pipeline.finish();
  // Who wrote the middle of each part, and in what language.
  const sources = kinds.map((_, index) => {
    const middle = (index + 0.5) * (SECONDS + 0.1) + 1;
    const { words, language } = transcript.segments.find(({ end }) => end > middle);
    return `${words.find(({ end }) => end > middle).word[0]} ${language}`;
  });
  return { ...transcript, sources, opened: [...new Set(opened)], batches };
}

test.each([
  [["en", "de"], {}, ["S en", "S de"], ["S"]],
  [["zh"], {}, ["G zh"], ["G"]],
  [["en", "zh", "de"], {}, ["S en", "G zh", "S de"], ["S", "G"]],
  [["en", "mi", "en"], {}, ["S en", "G mi", "S en"], ["S", "G"]],
  [["accent"], {}, ["S en"], ["S"]],
  [["mi"], {}, ["G mi"], ["S", "G"]],
  [["mi"], { isAtHand: false }, ["G mi"], ["G"]],
  [["mumble"], {}, ["S en"], ["S"]],
])("%j with %j is written by %j, and only those models are loaded", async (kinds, options, sources, opened) => {
  expect(await run(kinds, options)).toMatchObject({ sources, opened, warnings: [] });
});

test("the result names the model that wrote most of it", async () => {
  expect((await run(["zh", "en", "zh"])).model).toBe("G");
  expect((await run(["de", "en", "zh"])).model).toBe("S");
});

test.each([
  [{}, /language "zh", which S does not know/],
  [{ hasIdentifier: false }, /unclear, or in a language that S does not know/],
])("without a generalist, foreign speech gets a warning with its times (%j)", async (options, message) => {
  const { warnings } = await run(["en", "zh", "en"], { ...options, hasGeneralist: false });
  expect(warnings).toMatchObject([{ code: "UNKNOWN_LANGUAGE", message: expect.stringMatching(message) }]);
  expectClose([warnings[0].start, warnings[0].end], [SECONDS, 2 * SECONDS], 0.6);
});

test("passages are decoded in batches after the first, which change nothing, and live ones do not wait", async () => {
  const kinds = new Array(24).fill("en");
  const [batched, live] = [await run(kinds, { batchSize: 3 }), await run(kinds, { batchSize: 3, isStream: true })];
  expect([batched.batches.slice(0, 3), Math.max(...live.batches)]).toEqual([[1, 3, 3], 1]);
  expect(batched.segments).toEqual(live.segments);
});
