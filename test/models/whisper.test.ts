import { align, engineMemory, evaluate, loadModel, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { Generator, scope, tensor } from "ossicle/tensor";
import { describe, expect, test } from "vitest";
import { Loudness } from "../../dist/audio/loudness.js";
import { openRepository } from "../../dist/checkpoint/open-repository.node.js";
import { featuresOf, Hearing } from "../../dist/models/whisper/hearing.js";
import { loadWhisper } from "../../dist/models/whisper/load.js";
import { countBeforeEdge, cutAfter, handoverOf } from "../../dist/tasks/whisper/cut.js";
import { decodeWindow } from "../../dist/tasks/whisper/decode.js";
import { wordsOf as timedWords } from "../../dist/tasks/whisper/words.js";
import { normalisedWords } from "../../dist/text/error-rate.js";
import { writtenOut } from "../../dist/text/reading/written-out.js";
import { expectClose, failure } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { alteredModel, fixture, readTensors, repeatedTo, SAMPLE, TINY_MODEL, withKeys } from "../support/files.ts";
import { wordsOf } from "../support/speech.ts";

const WHISPER = fixture("whisper");
const transformers = readTensors("whisper/blocks.safetensors");
const { samples } = await readAudio(SAMPLE);
const clip = samples.subarray(0, 41_000);
const audioOf = (seconds) => ({ samples: repeatedTo(samples, seconds * 16_000), sampleRate: 16_000 });
const TASK = [...transformers.values("tokens").subarray(0, 3)];

async function withModel(work) {
  const model = await loadWhisper(await openRepository(WHISPER, {}));
  try {
    using hearing = new Hearing(model, clip);
    await work(model, hearing);
  } finally {
    model.dispose();
  }
}

describe("the network", () => {
  test("its features, its encoder and its attention equal transformers'", () =>
    withModel(({ config, encoder, generation }, hearing) =>
      scope(() => {
        const features = featuresOf(clip, config);
        expectClose(features, transformers.tensor("features"), 1e-4);
        expectClose(encoder.call(features), transformers.tensor("sound"), 1e-4);
        const scores = hearing.attentionOver([...transformers.values("tokens")], generation.alignmentHeads, 150);
        expectClose(scores.softmax(-1), transformers.tensor("attention"), 1e-4);
      }),
    ));

  test("step by step through the cache, with rows that change places, its logits equal transformers'", () =>
    withModel((_, hearing) =>
      scope(() => {
        const [step, expected] = [hearing.stepFrom(TASK), transformers.tensor("logits")];
        const next = (index, tokens, parents) => step(tensor(tokens, { dtype: "int32" }), { index, parents });
        expectClose(next(0, [0, 0, 0], [0, 0, 0]).slice(1), expected.slice(2), 1e-4);
        expectClose(next(1, [5, 6, 70], [0, 1, 2]).slice(2), expected.slice(3), 1e-4);
        expectClose(next(2, [71, 9, 9], [2, 0, 1]).slice(0), expected.slice(4), 1e-4);
      }),
    ));

  test.each([
    ["plain", false],
    ["timed", true],
  ])("its %s greedy tokens equal transformers'", (name, withTimestamps) =>
    withModel(async (model, hearing) => {
      const { tokens } = await decodeWindow(model, hearing, { opening: TASK, withTimestamps, beam: 1 });
      expect(tokens).toEqual([...transformers.values(name)]);
    }),
  );

  test("a window that loops is sampled again, and one that does not is left alone", () =>
    withModel(async (model) => {
      const saying = (logitOf) => ({
        stepFrom:
          () =>
          (_, { index }) =>
            tensor([Array.from({ length: model.config.vocab_size }, (_, token) => logitOf(index, token))]),
      });
      const request = () => ({ opening: TASK, beam: 1, generator: new Generator(0) });
      const looping = saying((_, token) => (token === 70 ? 0 : token === model.generation.end ? -0.1 : -99));
      expect((await decodeWindow(model, looping, { ...request(), generator: undefined })).isLooping).toBe(true);
      expect((await decodeWindow(model, looping, request())).isLooping).toBe(false);

      const sound = request();
      const plain = saying((index, token) => (token === [70, 71, model.generation.end][index] ? 0 : -99));
      expect([(await decodeWindow(model, plain, sound)).tokens, sound.generator.draws]).toEqual([[70, 71], 0]);
    }));
});

describe("windows and words", () => {
  /** Loud, but for the stretches given in seconds. */
  function loudnessWith(...pauses) {
    const loudness = new Loudness(16_000);
    const isPause = (time) => pauses.some(([start, end]) => time >= start && time < end);
    loudness.push(
      Float32Array.from({ length: 480_000 }, (_, index) => (isPause(index / 16_000) ? 0 : Math.sin(index))),
    );
    return loudness;
  }
  const KINDS = { firstTimestamp: 1000, endsClause: (token) => token === 9, startsWord: (token) => token !== 3 };
  const at = (seconds) => 1000 + seconds * 50;

  test.each([
    ["an unfinished passage goes to the next window", [at(0), 1, at(10), at(10), 2], false, [3, 11, "passage"]],
    ["so does one that ends at the edge", [at(0), 1, at(10), at(10), 2, at(29.6)], false, [3, 11, "passage"]],
    ["the end of a clause is preferred", [at(0), 9, at(20), at(20), 2, at(28)], false, [3, 21, "passage"]],
    ["a last window that is complete is kept whole", [at(0), 1, at(10)], true, [3, 30, "recording"]],
    ["a last window with more to come is not", [at(0), 1, at(10), at(10)], true, [3, 11, "passage"]],
    ["a lone passage that ends at the edge is not trusted", [at(0), 1, 2, at(29.9)], false, [4, 30, "edge"]],
  ])("%s", (_, tokens, isLast, expected) => {
    expect(Object.values(handoverOf(tokens, KINDS, 30, isLast))).toEqual(expected);
  });

  test("speech that runs into the edge is kept in whole words, or heard again if it starts late", () => {
    const kept = (tokens, edges) => countBeforeEdge(tokens, edges, KINDS, 30);
    expect([kept([1, 1, 1, 3, 1], [1, 9, 28, 28.5, 29.5, 30]), kept([1, 9, 1, 1], [1, 9, 20, 28, 30])]).toEqual([2, 2]);
    expect([kept([1, 1], [0, 28, 30]), kept([1, 1], [1, 9, 20])]).toEqual([0, 2]);
    expectClose([cutAfter(10.1, loudnessWith([10.15, 10.2])), cutAfter(0.1, loudnessWith())], [10.15, 1], 1e-9);
  });

  test("words leave pauses and punctuation's time out, and a character may span tokens", () => {
    const bytes = [" Hi", ",", " caf", "\xc3", "\xa9", "."].map((piece) => Buffer.from(piece, "latin1"));
    const tokenizer = { decode: (tokens) => Buffer.concat(tokens.map((token) => bytes[token])).toString() };
    const timed = {
      tokens: [0, 1, 2, 3, 4, 5],
      probabilities: [0.5, 1, 1, 0.2, 1, 1],
      edges: [0, 2, 2.5, 3.5, 3.8, 4, 6],
    };
    const loudness = loudnessWith([0, 1], [2.1, 3], [4.1, 30]);
    expect(timedWords(timed, tokenizer, "en", 6, loudness).words).toEqual([
      { word: "Hi,", start: 0.95, end: 2.1, score: 0.5 },
      { word: "café.", start: 2.95, end: 4.1, score: 0.8 },
    ]);
    const untimed = timedWords({ ...timed, edges: undefined }, tokenizer, "en", 0.1, loudness).words;
    expect(untimed.map(({ estimated }) => estimated)).toEqual([true, true]);
  });

  test.each([
    ["Mr. Bell paid $25 in 1984.", "mister bell paid twenty five dollars in nineteen eighty four"],
    ["105% of the 21st", "ONE HUNDRED AND FIVE PERCENT OF THE TWENTY FIRST"],
    ["$5 million, 105 and the 201st", "five million dollars, a hundred and five and the two hundred and first"],
    ["I said no.", "I SAID NO"],
  ])("%s is evaluated as %s", (written, spoken) => {
    expect(normalisedWords(writtenOut(written))).toEqual(normalisedWords(writtenOut(spoken)));
    expect(normalisedWords(writtenOut(spoken)).length).toBeGreaterThan(2);
  });
});

describe("transcribe", () => {
  test.each([
    {},
    { beam: 3, prompt: "<|endoftext|>", hotwords: ["ab"] },
    { language: "de-AT", alignModel: TINY_MODEL },
  ])(
    "with %j, a long recording gives ordered words within it, the same each time, and leaks nothing",
    async (options) => {
      using model = await loadModel(WHISPER);
      await transcribe(audioOf(1), { model, ...options });
      const [before, announced] = [await engineMemory(), []];
      const [first, second] = await Promise.all([
        transcribe(audioOf(8), { model, ...options, onSegment: (segment) => announced.push(segment) }),
        transcribe(audioOf(8), { model, ...options }),
      ]);
      expect([second, announced, first.duration]).toEqual([first, first.segments, 8]);
      expect(first.language).toBeOneOf(options.language ? ["de"] : ["en", "de"]);
      const times = [0, ...wordsOf(first).flatMap(({ start, end }) => [start, end]), 8];
      expect(times.length).toBeGreaterThan(4);
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      expect((await engineMemory()).liveBytes).toBe(before.liveBytes);
    },
  );

  test("silence gives no words, and no language", async () => {
    const audio = { samples: new Float32Array(160_000), sampleRate: 16_000 };
    expect(await transcribe(audio, { model: WHISPER })).toEqual({ text: "", duration: 10, segments: [], warnings: [] });
  });

  test.each([
    [{ lmWeight: 1 }, /lmWeight \(--lm-weight\) does not apply to Whisper/],
    [{ model: TINY_MODEL, prompt: "Hi" }, /--prompt\) does not apply to a CTC model/],
    [{ model: TINY_MODEL, align: true }, /--align\) does not apply/],
    [{ model: TINY_MODEL, fallback: false }, /--no-fallback/],
    [{ language: "fr" }, /does not know the language "fr". It knows en, de/],
    [{ language: "de", align: true }, /"de".*--align-model/],
    [{ alignModel: WHISPER }, /Aligning needs a CTC model/],
    [{ prompt: "a".repeat(30) }, /31 tokens, but this model takes 19/],
  ])("%j is refused", async (options, message) => {
    await expect(transcribe(audioOf(1), { model: WHISPER, ...options })).rejects.toEqual(
      failure("UNSUPPORTED_MODEL", message),
    );
  });

  test("what needs a CTC model says so, and what is not implemented is named", async () => {
    using model = await loadModel(WHISPER);
    for (const attempt of [
      () => align(audioOf(1), "hi", { model }),
      () => model.logits(clip),
      async () => model.vocabulary,
    ]) {
      await expect(attempt()).rejects.toEqual(failure("UNSUPPORTED_MODEL", /needs a CTC model/));
    }
    const scaled = alteredModel({ "config.json": withKeys({ scale_embedding: true }) }, WHISPER);
    await expect(loadModel(scaled)).rejects.toEqual(failure("UNSUPPORTED_MODEL", /scale_embedding/));
    await expect(evaluate("absent", { model, seed: -1 })).rejects.toEqual(failure("INVALID_ARGUMENT", /seed/));
  });

  test("the command line passes Whisper's options on", async () => {
    const options = { language: "de", prompt: "Hi", hotwords: ["a", "b"], beam: 2, seed: 3, alignModel: TINY_MODEL };
    const flags = [
      "--language",
      "de",
      "--prompt",
      "Hi",
      "--hotwords",
      "a,b",
      "--beam",
      "2",
      "--seed",
      "3",
      "--align-model",
      TINY_MODEL,
    ];
    const { stdout } = await ossicle(["transcribe", SAMPLE, "--model", WHISPER, "--format", "json", ...flags]);
    expect(JSON.parse(stdout)).toEqual(await transcribe(SAMPLE, { model: WHISPER, ...options }));
  });
});
