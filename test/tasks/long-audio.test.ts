import fc from "fast-check";
import { decodeLogits, Vocabulary } from "ossicle";
import { tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { JobQueue } from "../../dist/engine/scheduler.js";
import { framesOfTrack } from "../../dist/tasks/logits/track-logits.js";
import { expectClose } from "../support/check.ts";

const [RATE, HOP, SPAN] = [16_000, 320, 400];
const TOKENS = ["_", "|", "A", "B"];

/** A model whose logits for a frame are `logitsAt(samples, frame, window)`, so that the right answer is known. */
function modelOf(logitsAt) {
  let windows = 0;
  function* logits(samples) {
    yield;
    const window = windows++;
    const frames = Math.floor((samples.length - SPAN) / HOP) + 1;
    return tensor([Array.from({ length: frames }, (_, frame) => logitsAt(samples, frame, window))]);
  }
  return { vocabulary: Vocabulary.from(TOKENS), sampleRate: RATE, hop: HOP, receptiveField: SPAN, logits };
}

function trackOf(samples, pieceLength = 50_000) {
  async function* blocks() {
    for (let start = 0; start < samples.length; start += pieceLength)
      yield [samples.subarray(start, start + pieceLength)];
  }
  return { sampleRate: RATE, channels: 1, duration: samples.length / RATE, blocks: blocks() };
}

/** Audio in which a frame's first sample is its token's label. `texts` maps a time to the tokens from there on. */
function audioSaying(seconds, texts) {
  const samples = new Float32Array(seconds * RATE);
  for (const [time, text] of Object.entries(texts)) {
    for (const [index, token] of [...text].entries()) samples[time * RATE + index * HOP] = TOKENS.indexOf(token);
  }
  return samples;
}

const reader = (lagOf = () => 0) =>
  modelOf((samples, frame, window) =>
    TOKENS.map((_, label) => 9 * (label === (samples[(frame - lagOf(window)) * HOP] ?? 0))),
  );
const decodeInWindows = async (model, samples) =>
  decodeLogits((await framesOfTrack(model, trackOf(samples), undefined, new JobQueue())).values, {
    vocabulary: model.vocabulary,
    frameSeconds: 0.02,
  });
const wordsOf = ({ segments }) => segments.flatMap(({ words }) => words);

test("joined windows give every frame of the recording once, in its place", async () => {
  const edges = fc.tuple(fc.constantFrom(0, 30, 35, 56, 61, 87), fc.constantFrom(-1, 0, 79, 80, 81, 399, 400, 7001));
  const check = async ([seconds, extra], pieceLength) => {
    const length = Math.max(seconds * RATE + extra, 0);
    const model = modelOf((samples, frame) => [samples[frame * HOP], samples[frame * HOP + SPAN - 1], 0, 0]);
    const { values: logits } = await framesOfTrack(
      model,
      trackOf(
        new Float32Array(length).map((_, index) => index),
        pieceLength,
      ),
      undefined,
      new JobQueue(),
    );
    const frames = Math.max(Math.floor((length - SPAN) / HOP) + 1, 0);
    expectClose(
      logits,
      Array.from({ length: frames }, (_, frame) => [frame * HOP, frame * HOP + SPAN - 1, 0, 0]).flat(),
      0,
    );
  };
  await fc.assert(fc.asyncProperty(edges, fc.constantFrom(4099, 100_000, 2e6), check), { numRuns: 40 });
});

/** A word is taken to begin this long before its first spike, and to end 100 ms after its last. */
const LEAD = 0.06;

test("a last word in the final second, after a window boundary, is there once", async () => {
  const transcript = await decodeInWindows(reader(), audioSaying(62, { 1: "A|", 61.5: "AB" }));
  expect(wordsOf(transcript)).toMatchObject([{ word: "A" }, { word: "AB", start: 61.5 - LEAD, end: 61.64 }]);
});

test.each([25.5, 27.5, 29.5])(
  "a word from %f s on, across a window boundary, is one word with its own times",
  async (start) => {
    const word = "AB".repeat(25);
    const transcript = await decodeInWindows(reader(), audioSaying(50, { [start]: `${word}|`, 40: "B" }));
    expect(wordsOf(transcript)).toMatchObject([
      { word, start: start - LEAD, end: start + 1.1 },
      { word: "B", start: 40 - LEAD },
    ]);
  },
);

test("a letter that two windows put a frame apart is neither lost nor doubled", async () => {
  const word = "A___".repeat(60);
  for (const lag of [1, -1]) {
    for (const offset of ["", "_", "__", "___"]) {
      const audio = audioSaying(50, { 25.5: offset + word });
      const { text } = await decodeInWindows(
        reader((window) => window * lag),
        audio,
      );
      expect(text).toBe("A".repeat(60));
    }
  }
});
