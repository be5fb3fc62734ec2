import fc from "fast-check";
import { decodeLogits } from "ossicle";
import { greedyDecode, Vocabulary } from "ossicle/ctc";
import { tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { failure, scoped } from "../support/check.ts";

const LETTERS = "B_|OK?";
const vocabulary = Vocabulary.from(["B", "<pad>", "|", "O", "K", "<unk>"], { blank: 1 });
const options = { vocabulary, frameSeconds: 0.1 };

/** Logits that give each frame's letter a probability of 0.75. */
const spelt = (path) =>
  [...path].map((letter) => [...LETTERS].map((each) => Math.log(each === letter ? 0.75 : 0.05) + 3));

test("a double letter survives encoding and decoding", () => {
  expect(vocabulary.encode(" BOOK \n OK")).toEqual([0, 3, 3, 4, 2, 3, 4]);
  expect(vocabulary.decode(vocabulary.encode("BOOK"))).toBe("BOOK");
  expect(() => vocabulary.encode("BOOT")).toThrow(failure("INVALID_ARGUMENT", /"T"/));
});

test("a vocabulary can come from vocab.json, and the longest token wins", () => {
  expect(Vocabulary.from({ ch: 3, "[PAD]": 0, c: 1, h: 2, " ": 4 }).encode("chh c")).toEqual([3, 2, 4, 1]);
});

test("by default a letter is never taken for the blank where a padding token is elsewhere", () => {
  const blanks = [
    ["a", "[PAD]"],
    ["<s>", "<pad>"],
    ["_", "a"],
  ].map((tokens) => Vocabulary.from(tokens).blank);
  expect(blanks).toEqual([1, 0, 0]);
});

test("repeats merge before blanks and special tokens are dropped, and words reach 60 ms before their spikes and 100 ms after", () => {
  // That leaves 0.14 s between the first two, so their edges go four sevenths of the way from where they meet, 0.914.
  const words = [
    { word: "BOOK", start: 0.04, end: 0.906, score: 0.75 },
    { word: "OOK", start: 0.986, end: 1.6, score: 0.75 },
  ];
  const last = { word: "B", start: 2.04, end: 2.3, score: 0.75 };
  expect(decodeLogits(spelt("_BBOO_OK||_O?OK|_____B_"), options)).toEqual({
    text: "BOOK OOK B",
    duration: 2.3,
    segments: [
      { text: "BOOK OOK", start: 0.04, end: 1.6, score: 0.75, words },
      { text: "B", start: 2.04, end: 2.3, score: 0.75, words: [last] },
    ],
    warnings: [],
  });
});

test("as a pause grows by a millisecond, no edge jumps", () => {
  const edges = Array.from({ length: 450 }, (_, blanks) => {
    const { segments } = decodeLogits(spelt(`B|${"_".repeat(blanks)}K`), { ...options, frameSeconds: 0.001 });
    return [segments[0].words[0].end, segments[0].words[1].start];
  });
  const steps = edges.slice(1).flatMap((pair, index) => pair.map((edge, side) => Math.abs(edge - edges[index][side])));
  expect(Math.max(...steps)).toBeLessThan(0.0035);
});

test("speech without a long pause is cut at its longest short one", () => {
  const { segments } = decodeLogits(spelt(`${"OK|".repeat(40)}_${"OK|".repeat(40)}`), options);
  expect(segments.map(({ words }) => words.length)).toEqual([40, 40]);
});

test("any path gives the words between its delimiters", () => {
  const paths = fc.array(
    fc.string({ unit: fc.constantFrom(...LETTERS, "___"), minLength: 1, maxLength: 60, size: "max" }),
    { minLength: 1 },
  );
  const check = (pieces) => {
    const { segments } = decodeLogits(spelt(pieces.join("")), options);
    const expected = pieces
      .join("")
      .replaceAll(/(.)\1+/g, "$1")
      .replaceAll(/[_?]/g, "")
      .split("|")
      .filter(Boolean);
    expect(segments.flatMap(({ words }) => words.map(({ word }) => word))).toEqual(expected);
  };
  fc.assert(fc.property(paths, check));
});

test(
  "logits may be a tensor, nested or flat, but must fit the vocabulary and hold no NaN",
  scoped(() => {
    for (const logits of [tensor([spelt("OK")]), Float32Array.from(spelt("OK").flat())]) {
      expect(decodeLogits(logits, options).text).toBe("OK");
    }
    expect(decodeLogits([], options).segments).toEqual([]);
    expect(() => decodeLogits([[0, 1]], options)).toThrow(failure("SHAPE_MISMATCH", /\[frames, 6\]/));
    expect(() => decodeLogits([[0, 1, NaN, 0, 0, 0]], options)).toThrow(failure("INVALID_ARGUMENT", /NaN/));
  }),
);

test(
  "greedyDecode gives each item's tokens and first frames, and never reads padding",
  scoped(() => {
    const logits = tensor([spelt("OO_OK"), [...spelt("_KK"), ...spelt("BB").map((row) => row.fill(NaN))]]);
    expect(greedyDecode(logits, { blank: 1, lengths: [5, 3] })).toEqual([
      { tokens: [3, 3, 4], frames: [0, 3, 4] },
      { tokens: [4], frames: [1] },
    ]);
    expect(greedyDecode(tensor([[[0.6, 0.4].map(Math.log), [0.6, 0.4].map(Math.log)]]))).toEqual([
      { tokens: [], frames: [] },
    ]);
  }),
);
