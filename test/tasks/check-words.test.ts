/** A recogniser's words against VAD probabilities that are given. */
import { expect, test } from "vitest";
import { withoutHallucinations } from "../../dist/tasks/transcribe/check.js";
import { Passage } from "../../dist/tasks/transcribe/passage.js";
import { withRetried } from "../../dist/tasks/transcribe/retry.js";

/** Each run is its seconds and its probability of speech. */
function passageOf(...runs) {
  const probabilities = runs.flatMap(([seconds, speech]) => new Array(Math.round(50 * seconds)).fill(speech));
  return new Passage(probabilities.map((speech, index) => ({ index, speech, samples: new Float32Array(), power: 1 })));
}

const wordAt = (start, word, score = 0.9) => ({ word, space: " ", start, end: start + 0.3, score });
const EVIDENCE = { noSpeech: 0, hallucinationScore: 0.5, isRetry: false };
const PAUSE = [1, 0];

test.each([
  ["a good score keeps a word over likely speech", true, {}],
  ["a poor score does not", false, { score: 0.35 }],
  ["nor does a good one with a high no-speech probability", false, { noSpeech: 0.9 }],
  ["certain speech overrules both", true, { speech: 0.9995, score: 0.35, noSpeech: 0.9 }],
  ["but not for a guess", false, { speech: 0.9995, score: 0.1 }],
  ["nor for a scream", false, { speech: 0.9995, word: "Aaah!" }],
  ["unless the VAD has no doubt at all", true, { speech: 0.99999, word: "Aaah!" }],
])("%s", (_, isKept, { speech = 0.9, word = "Yes.", score = 0.7, noSpeech = 0 }) => {
  const [words, passage] = [[wordAt(1, word, score)], passageOf(PAUSE, [0.3, speech], PAUSE)];
  expect(withoutHallucinations([words], passage, { ...EVIDENCE, noSpeech })).toEqual(isKept ? words : []);
});

test("a repeat is judged by the score of its first occurrence", () => {
  const passage = passageOf(PAUSE, [0.3, 0.9], PAUSE, [0.3, 0.9], PAUSE);
  const keptAfter = (first) =>
    withoutHallucinations([[wordAt(1, first, 0.35)], [wordAt(2.3, "Yes.")]], passage, EVIDENCE);
  expect([keptAfter("No.").length, keptAfter("Yes.").length]).toEqual([1, 0]);
});

test("a retry replaces the first pass only if it adds three words", () => {
  const passage = passageOf([4, 1]);
  const wordsOf = (count, word) => Array.from({ length: count }, (_, index) => wordAt(0.3 * index, word));
  const chosen = (count) => withRetried(wordsOf(4, "first"), wordsOf(count, "again"), passage, passage.span);
  expect([chosen(6), chosen(7)]).toEqual([wordsOf(4, "first"), wordsOf(7, "again")]);
});
