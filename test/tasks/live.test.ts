/** Live transcription: the pipeline on real speech under a scripted reader, and then the public call. */
import fc from "fast-check";
import { engineMemory, loadModel, transcribeLive } from "ossicle";
import { readAudio } from "ossicle/audio";
import { describe, expect, test } from "vitest";
import { JobQueue } from "../../dist/engine/scheduler.js";
import { LivePipeline } from "../../dist/tasks/live/live-pipeline.js";
import { cutInSpeech, following, indexAfter } from "../../dist/tasks/live/stitch.js";
import { failure } from "../support/check.ts";
import { fixture, SAMPLE, TINY_MODEL } from "../support/files.ts";
import { joinParts, RATE, silence } from "../support/mixes.ts";
import { Random } from "../support/random.ts";

const { samples: sample } = await readAudio(SAMPLE);
/** The first sentence, without the quiet around it. */
const sentence = { samples: sample.subarray(0.2 * RATE, 3.8 * RATE) };
const WORD_SECONDS = 0.3;

/** Parts are numbers of sentences in a row, and negative seconds of silence. A word is said every 0.3 s. */
function recordingOf(layout) {
  const parts = layout.flatMap((count) => (count < 0 ? silence(-count) : new Array(count).fill(sentence)));
  let time = 0;
  const words = parts.flatMap((part) => {
    const start = time;
    time += part.samples.length / RATE;
    return Array.from({ length: part === sentence ? 12 : 0 }, (_, index) => start + index * WORD_SECONDS);
  });
  const named = words.map((start, index) => ({ word: `W${index}`, start, end: start + WORD_SECONDS }));
  return { samples: joinParts(parts).samples, words: named };
}

/** It writes the words that a passage holds, at times that differ in each reading, and garbles one that is cut. */
function scriptedReader(words, maxSeconds, log) {
  const random = new Random(1);
  function recognise(passage, kind) {
    log.push({ kind, seconds: passage.span.end });
    const positions = new Map(passage.frames.map(({ index }, position) => [index, position]));
    const heard = words.flatMap(({ word, start, end }) => {
      const [first, middle, last] = [start + 0.06, (start + end) / 2, end - 0.06].map((time) =>
        positions.get(Math.floor(time * 50)),
      );
      if (middle === undefined) return [];
      const from = Math.max(middle / 50 - WORD_SECONDS / 2 + random.uniform(-0.05, 0.05), 0);
      const text = first === undefined || last === undefined ? "cut" : word;
      return { word: text, space: " ", start: from, end: Math.min(from + WORD_SECONDS, passage.span.end), score: 0.9 };
    });
    return {
      passage,
      span: passage.span,
      words: heard,
      model: "script",
      style: { punctuates: true, hasCoarseTimes: true },
    };
  }
  return {
    sizes: { maxSeconds },
    draft: async (passage) => recognise(passage, "draft"),
    async *read([passage]) {
      yield recognise(passage, "read");
    },
  };
}

async function run(layout, pieceSeconds, { maxSeconds = 30, ...options } = {}) {
  const [{ samples, words }, events, readings] = [recordingOf(layout), [], []];
  let at = 0;
  const onEvent = (event) => events.push({ ...event, at });
  const pipeline = new LivePipeline(scriptedReader(words, maxSeconds, readings), {
    sampleRate: RATE,
    queue: new JobQueue(),
    onEvent,
    ...options,
  });
  let heldFrames = 0;
  for (let [start, step] = [0, 0]; start < samples.length; step++) {
    const piece = samples.subarray(start, start + Math.round(pieceSeconds[step % pieceSeconds.length] * RATE));
    start += piece.length;
    at = start / RATE;
    await pipeline.push(piece);
    heldFrames = Math.max(heldFrames, pipeline.frames.length);
  }
  await pipeline.finish();
  const finals = events.filter(({ type }) => type === "final");
  const written = finals.flatMap(({ segment, at }) => segment.words.map((word) => ({ ...word, at })));
  return { words, events, finals, written, readings, heldFrames };
}

const texts = (words) => words.map(({ word }) => word);
const utteranceEnds = (finals) =>
  finals.flatMap(({ endsUtterance, segment }) => (endsUtterance ? segment.words.at(-1)?.word : []));

describe("the pipeline", () => {
  test("words are shown as they come, final soon after a pause or within 5 s, and held no longer", async () => {
    const { words, events, finals, written, heldFrames } = await run([-20, 4, -1.5, 1, -20], [0.1]);
    expect(texts(written)).toEqual(texts(words));
    expect(utteranceEnds(finals)).toEqual(["W47", "W59"]);
    for (const [index, { word, start, end }] of words.entries()) {
      expect(events.find(({ segment }) => texts(segment.words).includes(word)).at - end).toBeLessThan(0.5);
      expect(written[index].at - end).toBeLessThan(index === 47 || index === 59 ? 0.8 : 4);
      expect(Math.abs(written[index].start - start)).toBeLessThan(0.3);
    }
    expect(events.at(-1).type).toBe("final");
    expect(heldFrames).toBeLessThan(9 * 50);
  });

  test("however the audio is pushed, each word is final once and in order, and no window is too long", async () => {
    const layouts = fc.array(fc.constantFrom(1, 2, 3, -0.1, -0.9, -3), { minLength: 1, maxLength: 5 });
    const pieces = fc.array(fc.constantFrom(0.25, 0.7, 2, 9, 40), { minLength: 1, maxLength: 4 });
    const check = async (layout, pieceSeconds, maxSeconds) => {
      const { words, written, readings, finals } = await run(layout, pieceSeconds, { maxSeconds });
      expect(texts(written)).toEqual(texts(words));
      expect(written.every(({ start, end }, index) => start <= end && start >= (written[index - 1]?.start ?? 0))).toBe(
        true,
      );
      expect(Math.max(...readings.map(({ seconds }) => seconds))).toBeLessThanOrEqual(maxSeconds);
      expect(finals.at(-1)?.endsUtterance ?? true).toBe(true);
    };
    await fc.assert(fc.asyncProperty(layouts, pieces, fc.constantFrom(16, 30), check), { numRuns: 30 });
  });

  test("audio that has piled up takes fewer readings, and its pauses still end utterances", async () => {
    const layout = [2, -2, 3, -2, 2];
    const [prompt, behind] = [await run(layout, [0.1]), await run(layout, [20])];
    expect(utteranceEnds(behind.finals)).toEqual(["W23", "W59", "W83"]);
    expect(behind.readings.length).toBeLessThan(prompt.readings.length / 10);
  });

  test("a longer pauseSeconds joins utterances, and silence is never read", async () => {
    expect(utteranceEnds((await run([1, -1.5, 1, -4], [0.2], { pauseSeconds: 2.5 })).finals)).toHaveLength(1);
    expect(await run([-40], [0.5])).toMatchObject({ events: [], readings: [] });
  });

  test("a translation's windows do not overlap, even where speech has no pause", async () => {
    const { readings } = await run([12], [1], { translates: true });
    const seconds = readings.flatMap(({ kind, seconds }) => (kind === "read" ? seconds : []));
    expect(seconds.length).toBeGreaterThan(1);
    expect(seconds.reduce((total, each) => total + each)).toBeCloseTo(12 * 3.6, 0);
  });
});

describe("stitching", () => {
  const said = (text, start = 0) =>
    text.split(" ").map((word, index) => ({ word, start: start + 0.25 * index, end: start + 0.25 * (index + 1) }));

  test("the words around the seam outweigh times that have shifted, and times settle a repeat", () => {
    const seam = { time: 0.75, before: said("I saw the"), after: said("red fox") };
    expect(indexAfter(said("I saw the red fox", 0.3), seam)).toBe(3);
    expect(indexAfter(said("no no no no no no"), { time: 0.75, before: said("no no no"), after: said("no no") })).toBe(
      3,
    );
  });

  test("unbroken speech is cut at punctuation if it can be, and sound without words ends the utterance", () => {
    const open = { start: 0, end: 3.5 };
    expect(cutInSpeech(said("a b c d e f, g h i j k l m n"), open, 1.2, false)).toEqual({
      time: 1.5,
      count: 6,
      isPause: false,
    });
    expect(cutInSpeech(said("a b"), open, 1.2, false)).toEqual({ time: 2.3, isPause: true });
  });

  test("a word after a full stop gets its capital", () => {
    const after = (last, text) => texts(following(said(text), { word: last, end: 0 }, true));
    expect([after("end.", "élan vital"), after("end.", "iPhone"), after("Dr.", "van")]).toEqual([
      ["Élan", "vital"],
      ["iPhone"],
      ["van"],
    ]);
  });
});

describe("transcribeLive", () => {
  const start = (options) => transcribeLive({ sampleRate: RATE, model: TINY_MODEL, ...options });
  async function finalsOf(live) {
    const finals = [];
    for await (const { type, segment } of live) if (type === "final") finals.push(segment);
    return finals;
  }

  test("integers and floats give the same words, and are copied", async () => {
    const integers = Int16Array.from(sample, (value) => Math.round(value * 2 ** 15));
    const results = [];
    for (const samples of [integers, Float32Array.from(integers, (value) => value / 2 ** 15)]) {
      const live = await start();
      live.push(samples.slice(0, 0));
      const own = samples.slice();
      live.push(own);
      own.fill(0);
      live.end();
      results.push(await finalsOf(live));
    }
    expect(results[0].at(-1).end).toBeGreaterThan(7);
    expect(results[0]).toEqual(results[1]);
  });

  test.each(["whisper", "parakeet-tdt", "parakeet-ctc"])(
    "%s runs on audio at 48 kHz, faster than real time",
    async (name) => {
      const live = await start({ model: fixture(name), sampleRate: 48_000, language: "en" });
      const { samples } = await readAudio(SAMPLE, { sampleRate: 48_000 });
      for (let round = 0; round < 4; round++) {
        live.push(samples);
        await live.ready;
      }
      live.end();
      for (const { start, end } of await finalsOf(live)) expect(0 <= start && start <= end && end < 32).toBe(true);
    },
  );

  test("aborting fails the loop, leaving it cancels, and either frees the model", async () => {
    const { liveBytes } = await engineMemory();
    const [model, controller] = [await loadModel(fixture("wav2vec2-stable")), new AbortController()];
    const [aborted, left] = [await start({ model, signal: controller.signal }), await start({ model })];
    model.dispose();
    left.push(sample);
    for await (const _ of left) break;
    controller.abort();
    await expect(finalsOf(aborted)).rejects.toEqual(failure("CANCELLED"));
    aborted.push(sample);
    await expect.poll(async () => (await engineMemory()).liveBytes).toBe(liveBytes);
  });

  test("what is wrong is said", async () => {
    await expect(transcribeLive()).rejects.toEqual(failure("INVALID_ARGUMENT", /sampleRate/));
    await expect(start({ sampleRate: 48 })).rejects.toEqual(failure("INVALID_ARGUMENT", /sampleRate/));
    await expect(start({ channel: 1 })).rejects.toEqual(failure("INVALID_ARGUMENT", /channel/));
    await expect(start({ model: "./absent" })).rejects.toEqual(failure("MODEL_NOT_FOUND"));
    const live = await start();
    expect(() => live.push(Buffer.alloc(4))).toThrow(failure("INVALID_ARGUMENT", /Int16Array/));
    live.push(Float32Array.of(Number.NaN));
    live.end();
    expect(() => live.push(sample)).toThrow(failure("INVALID_ARGUMENT", /has ended/));
    await expect(finalsOf(live)).rejects.toEqual(failure("BAD_AUDIO", /NaN/));
  });
});
