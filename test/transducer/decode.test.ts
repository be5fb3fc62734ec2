import fc from "fast-check";
import { Vocabulary } from "ossicle";
import { expect, test } from "vitest";
import { searchSettings } from "../../dist/ctc/beam/settings.js";
import { TransducerBeamSearch } from "../../dist/transducer/beam.js";
import { decodeBatch } from "../../dist/transducer/decode.js";
import { greedySearch } from "../../dist/transducer/greedy.js";

const VOCABULARY = Vocabulary.from(["<blank>", "▁a", "▁kat", "▁cat", "ie", "."]);

/** `probabilitiesAt(frame, tokens)` gives those of the tokens, and then of the durations. */
function transducerOf(probabilitiesAt, durations = [0, 1, 2]) {
  return {
    blank: 0,
    durations,
    maxTokensPerFrame: 3,
    predict: (tokens, before) => tokens.map((token, row) => (before[row] ? [...before[row], token] : [])),
    score: (frames, prefixes) =>
      frames.map(([frame], row) => {
        const byToken = probabilitiesAt(frame, prefixes[row]).map(Math.log);
        const byDuration = byToken.splice(-durations.length);
        const labels = [...byToken.keys()].sort((a, b) => byToken[b] - byToken[a]);
        return { labels, byRank: labels.map((label) => byToken[label]), byDuration };
      }),
  };
}

const framesOf = (count, first = 0) => Array.from({ length: count }, (_, frame) => [first + frame]);
const labelsOf = (emissions) => emissions.map(({ label }) => label);

/** Pseudo-random weights that depend on the frame and on every token so far. */
function randomTable(seed, sizes) {
  return (frame, tokens) => {
    const key = tokens.reduce((total, token) => (31 * total + token) % 9973, seed + 101 * frame);
    return sizes.flatMap((size, part) => {
      const weights = Array.from({ length: size }, (_, index) =>
        Math.exp(Math.sin((key + 1) * (index + 7 * part + 1))),
      );
      return weights.map((weight) => weight / weights.reduce((a, b) => a + b));
    });
  };
}

test("a wide beam finds the text whose paths are likeliest together, by enumeration", () => {
  const [FRAMES, BONUS] = [3, Math.exp(0.3)];
  let differs = 0;
  const check = (seed) => {
    const table = randomTable(seed, [3, 2]);
    const totals = new Map();
    function walk(frame, tokens, weight) {
      if (frame >= FRAMES) return totals.set(String(tokens), (totals.get(String(tokens)) ?? 0) + weight);
      const probabilities = table(frame, tokens);
      for (const token of [0, 1, 2]) {
        for (const duration of [1, 2]) {
          const step = probabilities[token] * probabilities[2 + duration] * (token > 0 ? BONUS : 1);
          walk(frame + duration, token > 0 ? [...tokens, token] : tokens, weight * step);
        }
      }
    }
    walk(0, [], 1);
    const [[best]] = [...totals].sort((a, b) => b[1] - a[1]);
    const transducer = transducerOf(table, [1, 2]);
    const [wide, greedy] = [new TransducerBeamSearch(transducer, 32), greedySearch(transducer)].map((search) =>
      String(labelsOf(decodeBatch(transducer, search, [framesOf(FRAMES)])[0])),
    );
    expect(wide).toBe(best);
    if (greedy !== best) differs++;
  };
  fc.assert(fc.property(fc.nat(9000), check));
  expect(differs).toBeGreaterThan(10);
});

test("no passage's result depends on its batch", () => {
  const check = (seed, lengths, beam) => {
    const transducer = transducerOf(randomTable(seed, [6, 3]));
    const search = beam > 1 ? new TransducerBeamSearch(transducer, beam) : greedySearch(transducer);
    const passages = lengths.map((length, index) => framesOf(length, 100 * index));
    expect(decodeBatch(transducer, search, passages)).toEqual(
      passages.flatMap((frames) => decodeBatch(transducer, search, [frames])),
    );
  };
  fc.assert(fc.property(fc.nat(9000), fc.array(fc.nat(12), { maxLength: 5 }), fc.constantFrom(1, 3), check), {
    numRuns: 30,
  });
});

test.each([1, 4])("a model that never advances is made to, with a beam of %i", (beam) => {
  const transducer = transducerOf(() => [1e-9, 1, 1e-9, 1e-9, 1e-9, 1e-9, 1, 1e-9, 1e-9]);
  const search = beam > 1 ? new TransducerBeamSearch(transducer, beam) : greedySearch(transducer);
  expect(decodeBatch(transducer, search, [framesOf(2)])[0].map(({ start }) => start)).toEqual([0, 0, 0, 1, 1, 1]);
});

/** Each frame has the probabilities of some tokens, and lasts one frame. */
function textFrom(frames, hotwords) {
  const transducer = transducerOf(
    (frame) => [...VOCABULARY.tokens.map((token) => frames[frame][token] ?? 1e-7), 1],
    [1],
  );
  const { bias } = searchSettings("test", { hotwords }, VOCABULARY);
  const [emissions] = decodeBatch(transducer, new TransducerBeamSearch(transducer, 4, bias), [framesOf(frames.length)]);
  return VOCABULARY.decode(labelsOf(emissions));
}

test("a hotword wins as a whole word, also before punctuation, and a part of one earns nothing", () => {
  const [a, cat, ie] = [{ "▁a": 1 }, { "▁cat": 0.97, "▁kat": 0.03 }, { ie: 1 }];
  expect(textFrom([a, cat, ie, { ".": 1 }], [])).toBe("a catie.");
  expect(textFrom([a, cat, ie, { ".": 1 }], ["Katie"])).toBe("a katie.");
  expect(textFrom([a, cat, a], ["Katie"])).toBe("a cat a");
});

test("a hotword does not fill a pause with itself", () => {
  const pause = new Array(5).fill({ "<blank>": 0.95, "▁kat": 0.05 });
  expect(textFrom([{ "▁kat": 1 }, ...pause], ["kat"])).toBe("kat");
});
