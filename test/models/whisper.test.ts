import { align, engineMemory, evaluate, loadModel, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { scope, tensor } from "ossicle/tensor";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Loudness } from "../../dist/audio/loudness.js";
import { openRepository } from "../../dist/checkpoint/open-repository.node.js";
import { decodeWindows } from "../../dist/models/whisper/decode.js";
import { featuresOf } from "../../dist/models/whisper/features.js";
import { firstTokens } from "../../dist/models/whisper/first-token.js";
import { promptWithHotwords, withHotwords } from "../../dist/models/whisper/hotwords.js";
import { loadWhisper } from "../../dist/models/whisper/load.js";
import { DecoderSession } from "../../dist/models/whisper/session.js";
import { EncodedWindow } from "../../dist/models/whisper/window.js";
import { piecesOf, wordsOf as timedWords } from "../../dist/models/whisper/words.js";
import { normalisedWords } from "../../dist/text/error-rate.js";
import { verbalize } from "../../dist/text/reading/verbalize.js";
import { expectClose, failure } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { alteredModel, fixture, readTensors, SAMPLE, TINY_MODEL, withKeys } from "../support/files.ts";
import { repeatedTo } from "../support/mixes.ts";
import { wordsOf } from "../support/speech.ts";

const WHISPER = fixture("whisper");
const transformers = readTensors("whisper/blocks.safetensors");
const { samples } = await readAudio(SAMPLE);
const clip = samples.subarray(0, 41_000);
const audioOf = (seconds) => ({ samples: repeatedTo(samples, seconds * 16_000), sampleRate: 16_000 });
const TASK = [...transformers.values("tokens").subarray(0, 3)];
const DECODING = { context: [], task: TASK, seconds: 3, fallback: true, seed: 0 };

async function withModel(work) {
  const model = await loadWhisper(await openRepository(WHISPER, {}));
  try {
    using window = await EncodedWindow.of(model, clip);
    using session = new DecoderSession(model, [window]);
    await work(model, session, window);
  } finally {
    model.dispose();
  }
}

describe("the network", () => {
  test("its features, its encoder and its attention equal transformers'", () =>
    withModel(({ config, encoder, generation }, session) =>
      scope(() => {
        const features = featuresOf(clip, config);
        expectClose(features, transformers.tensor("features"), 1e-4);
        expectClose(encoder.call(features), transformers.tensor("sound"), 1e-4);
        const scores = session.crossAttentionScores([...transformers.values("tokens")], generation.alignmentHeads, 150);
        expectClose(scores.softmax(-1), transformers.tensor("attention"), 1e-4);
      }),
    ));

  test("step by step through the cache, with rows that change places, its logits equal transformers'", () =>
    withModel((_, session) =>
      scope(() => {
        const [step, expected] = [session.stepFrom([TASK], 9), transformers.tensor("logits")];
        const next = (index, tokens, parents) => step(tensor(tokens, { dtype: "int32" }), { index, parents });
        expectClose(next(0, [0, 0, 0], [0, 0, 0]).slice(1), expected.slice(2), 1e-4);
        expectClose(next(1, [5, 6, 70], [0, 1, 2]).slice(2), expected.slice(3), 1e-4);
        expectClose(next(2, [71, 9, 9], [2, 0, 1]).slice(0), expected.slice(4), 1e-4);
      }),
    ));

  test("its greedy tokens equal transformers'", () =>
    withModel(async (model, _, window) => {
      const [{ tokens }] = await decodeWindows(model, [{ ...DECODING, window, fallback: false }], DECODING);
      expect(tokens).toEqual([...transformers.values("plain")]);
    }));

  test("in a batch, windows that end at different steps get the same bits as alone", () =>
    withModel(async (model) => {
      const windows = await Promise.all(
        [1, 0.3, 0.6, 0.1].map((share) => EncodedWindow.of(model, clip.slice(0, share * clip.length))),
      );
      const requests = windows.map((window, index) => ({ ...DECODING, window, seconds: index / 4, fallback: false }));
      const [{ tokens: first }] = await decodeWindows(model, requests.slice(0, 1), DECODING);
      // Random weights never end a text, so a token that they do write serves as the end.
      const ending = { ...model, generation: { ...model.generation, end: Math.max(...first.slice(1)) } };
      const alone = [];
      for (const request of requests) alone.push(...(await decodeWindows(ending, [request], DECODING)));
      expect(new Set(alone.map(({ tokens }) => tokens.length)).size).toBeGreaterThan(2);
      expect(await decodeWindows(ending, requests, DECODING)).toEqual(alone);
      for (const window of windows) window[Symbol.dispose]();
    }));

  test("a cancellation at a preemption point ends the encoder or a search, and frees its tensors", () =>
    withModel(async (model, _, window) => {
      let count = 0;
      async function preempt() {
        if (++count % 3 === 0) throw new Error("cancelled");
      }
      await expect(EncodedWindow.of(model, clip, preempt)).rejects.toThrow("cancelled");
      await expect(decodeWindows(model, [{ ...DECODING, window }], { ...DECODING, preempt })).rejects.toThrow(
        "cancelled",
      );
    }));

  test("a whole window's language scores are transformers', and a span's are its own", () =>
    withModel(async (model, _, window) => {
      const [whole, part] = await firstTokens(model, window, ["en", "de"], [{ start: 0, end: 1 }]);
      const lead = ({ languages }) => languages.get("en") - languages.get("de");
      const [en, de] = transformers.values("logits").subarray(258, 260);
      expectClose([lead(whole)], [en - de], 1e-4);
      expect(Math.abs(lead(part) - lead(whole))).toBeGreaterThan(1e-3);
    }));
});

describe("the prompt", () => {
  const [START, EN, DE, TRANSLATE, TRANSCRIBE, PREVIOUS, NO_TIMESTAMPS] = [257, 258, 259, 260, 261, 263, 265];
  const ENGLISH = [START, EN, TRANSCRIBE, NO_TIMESTAMPS];
  /** The fixture's tokens are GPT-2's single bytes. */
  const after = (text) => [PREVIOUS, ...[...text].map((letter) => (letter === " " ? 220 : letter.charCodeAt(0) - 33))];

  test.each([
    ["en", {}, [ENGLISH]],
    ["de", {}, [[START, DE, TRANSCRIBE, NO_TIMESTAMPS]]],
    ["de", { translate: true }, [[START, DE, TRANSLATE, NO_TIMESTAMPS]]],
    ["en", { prompt: "Hi" }, [[...after(" Hi"), ...ENGLISH]]],
    ["en", { hotwords: ["a", "b"] }, [ENGLISH, [...after(" a, b."), ...ENGLISH]]],
  ])("in %s with %j, the decoder starts from %j", (language, options, prompts) =>
    withModel(async (model) => {
      const stepFrom = vi.spyOn(DecoderSession.prototype, "stepFrom");
      onTestFinished(() => stepFrom.mockRestore());
      const recognizer = model.recognizer({ ...options, fallback: false });
      using encoded = await recognizer.encode(clip, []);
      await recognizer.decode([{ encoded, language }]);
      expect(stepFrom.mock.calls.map(([[prompt]]) => prompt)).toEqual(prompts);
    }),
  );
});

describe("the fallback", () => {
  const [A, B, C, END] = [70, 71, 73, 256];
  /** `next` gives the probabilities of the tokens that may follow a text. */
  async function decode(next, options) {
    const widths = new Set();
    const stepFrom =
      () =>
      (_, { sequences }) => {
        widths.add(sequences.length);
        return tensor(
          sequences.map((text) => Array.from({ length: 417 }, (_, token) => Math.log(next(text)[token] ?? 0))),
        );
      };
    let result;
    await withModel(async (model, _, window) => {
      using _spy = vi.spyOn(DecoderSession.prototype, "stepFrom").mockImplementation(stepFrom);
      const settings = { ...DECODING, window, ...options };
      [result] = await decodeWindows(model, [settings], settings);
    });
    return { ...result, widths: [...widths] };
  }

  test("sure text is decoded once, and unsure text again with a beam, unless the beam is given", async () => {
    const sure = (text) => ({ [[A, B, END][text.length]]: 1 });
    expect(await decode(sure)).toMatchObject({ tokens: [A, B], widths: [1] });
    const evenly = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [A + 3 * index, 1 / 50]));
    const ending = [74, 76, 77, END];
    const gardenPath = ({ 0: first, length }) =>
      [{ [A]: 0.6, [B]: 0.4 }, first === A ? evenly : { [C]: 1 }][length] ?? { [ending[length - 2]]: 1 };
    expect(await decode(gardenPath)).toMatchObject({ tokens: [B, C, 74, 76, 77], widths: [1, 5] });
    for (const options of [{ beam: 1 }, { fallback: false }])
      expect(await decode(gardenPath, options)).toMatchObject({ tokens: [A, A, 74, 76, 77], widths: [1] });
  });

  test("that beam does not leave out the hard end of a text", async () => {
    const [easy, hard] = [
      [70, 71, 73, 74, 76, 77],
      [79, 80, 82, 83, 85, 86, 88, 89, 91, 92],
    ];
    const text = [...easy, ...hard, END];
    const next = ({ length }) => (length < easy.length ? { [text[length]]: 1 } : { [END]: 0.45, [text[length]]: 0.55 });
    expect((await decode(next, { beam: 5 })).tokens).toEqual(easy);
    expect((await decode(next)).tokens.length).toBeGreaterThanOrEqual(10);
  });

  test("text that loops is decoded again", async () => {
    const looping = () => ({ [A]: 0.52, [END]: 0.48 });
    expect((await decode(looping, { fallback: false })).isLooping).toBe(true);
    expect((await decode(looping, { beam: 1 })).isLooping).toBe(false);
  });
});

test.each([
  [
    "My name is| Adam| Trig|gard|,| and| you",
    "My name is| Adam| Du|guid|,| and| you",
    "My name is Adam Duguid, and you",
  ],
  ["Oh|,| at| Demi|soy|.| Go| on", "Ade|mesoye|,| Go| ahead", "Oh, Ademesoye. Go on"],
  ["We are| ready| to| begin|.", "Adam| Duguid|,| Ademesoye|,| Adam| Duguid|,| Ademesoye", "We are ready to begin."],
  ["We are| ready", "We are| ready| Adam| Duguid", "We are ready"],
  ["", "Adam| Duguid", ""],
  ["It is| not| Ada|mesoy|.", "It is| Ade|mesoye|.", "It is not Ademesoye."],
  ["Yes|,| mad|am", "Yes|,| Mad|am| Duguid", "Yes, madam"],
])("hotwords only respell %j", (plain, prompted, expected) => {
  const pieces = (text) => text.split("|").map((each) => ({ text: each }));
  const merged = withHotwords(pieces(plain), pieces(prompted), ["Adam Duguid", "Ademesoye"]);
  expect(merged.map(({ text }) => text).join("")).toBe(expected);
});

describe("words", () => {
  /** Loud, but for the stretches given in seconds. */
  function loudnessWith(...pauses) {
    const loudness = new Loudness(16_000);
    const isPause = (time) => pauses.some(([start, end]) => time >= start && time < end);
    loudness.push(
      Float32Array.from({ length: 480_000 }, (_, index) => (isPause(index / 16_000) ? 0 : Math.sin(index))),
    );
    return loudness;
  }

  test("words leave pauses and punctuation's time out, and a character may span tokens", () => {
    const bytes = [" Hi", ",", " caf", "\xc3", "\xa9", "."].map((piece) => Buffer.from(piece, "latin1"));
    const tokenizer = { decode: (tokens) => Buffer.concat(tokens.map((token) => bytes[token])).toString() };
    const pieces = piecesOf({ tokens: [0, 1, 2, 3, 4, 5], probabilities: [0.5, 1, 1, 0.2, 1, 1] }, tokenizer);
    const loudness = loudnessWith([0, 1], [2.1, 3], [4.1, 30]);
    expect(timedWords(pieces, [0, 2, 2.5, 3.5, 3.8, 4, 6], "en", loudness)).toEqual([
      { word: "Hi,", space: " ", start: 1, end: 2, score: 0.5 },
      { word: "café.", space: " ", start: 3, end: 4, score: 0.8 },
    ]);
  });

  test.each([
    ["Mr. Bell paid $25 in 1984.", "mister bell paid twenty five dollars in nineteen eighty four"],
    ["105% of the 21st", "ONE HUNDRED AND FIVE PERCENT OF THE TWENTY FIRST"],
    ["$5 million, 105 and the 201st", "five million dollars, a hundred and five and the two hundred and first"],
    ["I said no.", "I SAID NO"],
  ])("%s is evaluated as %s", (written, spoken) => {
    expect(normalisedWords(verbalize(written))).toEqual(normalisedWords(verbalize(spoken)));
    expect(normalisedWords(verbalize(spoken)).length).toBeGreaterThan(2);
  });
});

test("of hotwords that do not all fit the prompt, those are kept that the plain text comes closest to", () => {
  const [plain, hotwords] = [[{ text: " We met Adam Dugid in Lyons." }], ["Ebenezer", "Lyon", "Xochitl", "Duguid"]];
  const within = (max) => promptWithHotwords("Hi.", hotwords, plain, ({ length }) => length <= max);
  expect([99, 20, 5].map(within)).toEqual(["Hi. Ebenezer, Lyon, Xochitl, Duguid.", "Hi. Lyon, Duguid.", "Hi."]);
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
      if (options.language)
        expect(first.segments.map(({ language }) => language)).toEqual(first.segments.map(() => "de"));
      const times = [0, ...wordsOf(first).flatMap(({ start, end }) => [start, end]), 8];
      expect(times.length).toBeGreaterThan(4);
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      expect((await engineMemory()).liveBytes).toBe(before.liveBytes);
    },
  );

  test("silence gives no words, and no language", async () => {
    const audio = { samples: new Float32Array(160_000), sampleRate: 16_000 };
    expect(await transcribe(audio, { model: WHISPER })).toEqual({
      model: WHISPER,
      text: "",
      duration: 10,
      segments: [],
      warnings: [],
    });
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
    [{ language: "en,fr" }, /does not know the language "fr"/],
    [{ model: TINY_MODEL, translate: true }, /--translate\) does not apply/],
  ])("%j is refused", async (options, message) => {
    await expect(transcribe(audioOf(1), { model: WHISPER, ...options })).rejects.toEqual(
      failure("UNSUPPORTED_MODEL", message),
    );
  });

  test.each([{ language: "" }, { language: "de;en" }, { language: [] }, { translate: true, align: true }])(
    "%j is invalid",
    (options) =>
      expect(transcribe(audioOf(1), { model: WHISPER, ...options })).rejects.toEqual(failure("INVALID_ARGUMENT")),
  );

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
    const pruned = alteredModel({ "config.json": withKeys({ decoder_layers: 1 }) }, WHISPER);
    await expect(transcribe(audioOf(1), { model: pruned, translate: true })).rejects.toEqual(
      failure("UNSUPPORTED_MODEL", /not trained to translate/),
    );
    await expect(evaluate("absent", { model, seed: -1 })).rejects.toEqual(failure("INVALID_ARGUMENT", /seed/));
  });

  test("the command line passes Whisper's options on", async () => {
    const options = {
      language: ["de", "en"],
      prompt: "Hi",
      hotwords: ["a", "b"],
      beam: 2,
      seed: 3,
      alignModel: TINY_MODEL,
    };
    const flags = [
      "--language",
      "de,en",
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
