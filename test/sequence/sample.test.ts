import fc from "fast-check";
import { beamSearch, bestSequences, generate, sample } from "ossicle/sequence";
import { randn, scope, tensor, zeros } from "ossicle/tensor";
import { describe, expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { positionsIn } from "../support/naive.ts";

const sum = (values) => values.reduce((total, value) => total + value, 0);
const logSoftmax = (row) => row.map((logit) => logit - Math.log(sum(row.map(Math.exp))));

/** The probabilities that are left, by sorting. */
function filtered(row, { temperature = 1, topK = Infinity, topP = 1 }) {
  const odds = row.map((logit) => Math.exp(logit / temperature));
  const ranked = [...row.keys()].sort((a, b) => odds[b] - odds[a]).slice(0, topK);
  const mass = (count) => sum(ranked.slice(0, count).map((index) => odds[index]));
  const kept = ranked.filter((_, rank) => mass(rank) < topP * mass(Infinity));
  return odds.map((value, index) => (kept.includes(index) ? value / mass(kept.length) : 0));
}

describe("sample", () => {
  test("it takes the first class whose cumulative probability exceeds the uniform, after any filter", () => {
    const filters = fc.record(
      {
        temperature: fc.constantFrom(0.3, 2),
        topK: fc.integer({ min: 1, max: 60 }),
        topP: fc.constantFrom(0.013, 0.513, 0.913),
      },
      { requiredKeys: [] },
    );
    const check = (classes, seed, options, hasTies) => {
      const drawn = randn([classes, 7], { seed }).mul(2).transpose(0, 1);
      const logits = hasTies ? drawn.floor() : drawn;
      const uniforms = Array.from({ length: 7 }, (_, row) => (seed * 0.618_034 + row * 0.141_421 + 0.0037) % 1);
      const expected = logits
        .toArray()
        .map((row, index) =>
          filtered(row, options).findIndex((_, place, all) => sum(all.slice(0, place + 1)) > uniforms[index]),
        );
      expect(sample(logits, { ...options, uniforms }).toArray()).toEqual(expected);
    };
    fc.assert(fc.property(fc.integer({ min: 1, max: 101 }), fc.nat(1e6), filters, fc.boolean(), scoped(check)), {
      seed: 1,
      numRuns: 200,
    });
  });

  test.each([{}, { temperature: 0.7, topK: 6, topP: 0.9 }])(
    "with %j, its frequencies pass a chi-square test",
    scoped((options) => {
      const [row, draws] = [[0.3, -1, 1.2, 0, -Infinity, 0.8, -0.4, 0.1], 40_000];
      const drawn = sample(tensor(row).expand([draws, row.length]), { ...options, seed: 7 }).data();
      const cells = filtered(row, options).map((probability, index) => [
        drawn.filter((each) => each === index).length,
        probability * draws,
      ]);
      // The 99.9th percentile for six degrees of freedom. A class that should never come makes the sum infinite.
      expect(sum(cells.map(([seen, wanted]) => (seen === wanted ? 0 : (seen - wanted) ** 2 / wanted)))).toBeLessThan(
        22.46,
      );
    }),
  );

  test(
    "it never takes a class of probability 0",
    scoped(() => {
      expect(sample(tensor([-Infinity, 0]), { uniforms: [0] }).item()).toBe(1);
      expect(sample(tensor([...new Array(12).fill(0), -Infinity]), { uniforms: [1 - 2 ** -53] }).item()).toBe(11);
    }),
  );

  test(
    "temperature 0 takes the first of the likeliest, and a tiny one does not overflow",
    scoped(() => {
      expect(
        [0, 1e-40].map((temperature) => sample(tensor([1, 9, 9, 8]), { temperature, uniforms: [0.4] }).item()),
      ).toEqual([1, 1]);
      expect(sample(tensor([1, 9, 9]), { temperature: 0, uniforms: [0.9] }).item()).toBe(1);
    }),
  );

  test(
    "bad rows and options are named",
    scoped(() => {
      for (const row of [
        [-Infinity, -Infinity],
        [0, NaN],
      ]) {
        for (const temperature of [0, 1])
          expect(() => sample(tensor([[0, 0], row]), { temperature })).toThrow(failure("INVALID_ARGUMENT", /row 1/));
      }
      expect(() => sample(zeros([2, 2]), { uniforms: [0, 1] })).toThrow(failure("INVALID_ARGUMENT", /uniforms/));
      expect(() => sample(zeros([2]), { topP: 0 })).toThrow(failure("INVALID_ARGUMENT", /topP/));
    }),
  );
});

/** Logits that depend on all that came before. */
const logitsAfter = (tokens, classes) =>
  Array.from(
    { length: classes },
    (_, next) => 2 * Math.sin(tokens.reduce((hash, token) => 3.7 * hash + token, 1) * (next + 1.3)),
  );

/** A model that knows the past only through `parents`, as one with a cache does. */
function cachingStep(classes, seen) {
  let histories;
  return async (tokens, { parents, sequences }) => {
    histories = tokens.toArray().map((token, row) => [...(histories?.[parents[row]] ?? []), token]);
    seen?.push(sequences);
    return tensor(
      histories.map((history) => logitsAfter(history, classes)),
      { dtype: "float64" },
    );
  };
}

const logProbabilityOf = (start, tokens, classes) =>
  sum(tokens.map((token, index) => logSoftmax(logitsAfter([start, ...tokens.slice(0, index)], classes))[token]));

describe("generate", () => {
  test("at temperature 0 each item follows its likeliest tokens to its own end", async () => {
    const results = await generate(cachingStep(5), {
      start: [0, 1, 2, 3],
      maxTokens: 6,
      endTokens: [4],
      temperature: 0,
    });
    results.forEach((result, start) => {
      const tokens = [];
      while (tokens.length < 6 && tokens.at(-1) !== 4) {
        const row = logitsAfter([start, ...tokens], 5);
        tokens.push(row.indexOf(Math.max(...row)));
      }
      expect(result.tokens).toEqual(tokens);
      expectClose([result.logProbability], [logProbabilityOf(start, tokens, 5)], 1e-9);
    });
    expect(new Set(results.map(({ tokens }) => tokens.length)).size).toBeGreaterThan(1);
  });

  test("each step gets the tokens so far, and may keep them", async () => {
    const seen = [];
    const [{ tokens }] = await generate(cachingStep(5, seen), { start: 0, maxTokens: 3, seed: 1 });
    expect(seen).toEqual([0, 1, 2].map((count) => [tokens.slice(0, count)]));
  });

  test("a seed repeats a run, and each step draws anew", async () => {
    const run = async (seed) => (await generate(() => zeros([1, 9]), { start: 0, maxTokens: 30, seed }))[0].tokens;
    const [first, again, other] = [await run(1), await run(1), await run(2)];
    expect(again).toEqual(first);
    expect(other).not.toEqual(first);
    expect(new Set(first).size).toBeGreaterThan(5);
  });

  test("a wrong shape and a cancellation end it without a leak", async () => {
    await expect(generate(() => zeros([2, 3]), { start: 0, maxTokens: 1 })).rejects.toEqual(
      failure("SHAPE_MISMATCH", /\[1, classes\]/),
    );
    await expect(
      generate(() => zeros([1, 3]), { start: 0, maxTokens: 1, signal: AbortSignal.abort() }),
    ).rejects.toEqual(failure("CANCELLED"));
  });
});

describe("beamSearch", () => {
  test.each([0, 1, 2])("wide enough, with the length penalty %f, it ranks every sequence", async (lengthPenalty) => {
    const results = await beamSearch(cachingStep(3), {
      start: [0, 1],
      beam: 81,
      maxTokens: 4,
      endTokens: [2],
      lengthPenalty,
    });
    results.forEach((found, start) => {
      const cut = Array.from(positionsIn([3, 3, 3, 3]), (tokens) => tokens.slice(0, tokens.indexOf(2) + 1 || 4));
      const expected = [...new Map(cut.map((tokens) => [`${tokens}`, tokens])).values()]
        .map((tokens) => ({ tokens, score: logProbabilityOf(start, tokens, 3) / tokens.length ** lengthPenalty }))
        .sort((a, b) => b.score - a.score);
      expect(found.map(({ tokens }) => tokens)).toEqual(expected.map(({ tokens }) => tokens));
      expectClose(
        found.map(({ score }) => score),
        expected.map(({ score }) => score),
        1e-9,
      );
    });
  });

  test("a beam of one is greedy, and an item does not depend on its batch", async () => {
    const options = { start: [0, 1, 2, 3], maxTokens: 9, endTokens: [4], lengthPenalty: 0 };
    const { lengthPenalty, ...common } = options;
    const greedy = await generate(cachingStep(5), { ...common, temperature: 0 });
    expect((await beamSearch(cachingStep(5), { ...options, beam: 1 })).map(([{ tokens }]) => tokens)).toEqual(
      greedy.map(({ tokens }) => tokens),
    );
    const together = await beamSearch(cachingStep(5), { ...options, beam: 3 });
    for (const start of options.start)
      expect(await beamSearch(cachingStep(5), { ...options, start, beam: 3 })).toEqual([together[start]]);
  });
});

test("bestSequences equals a sort of all sequences", () => {
  const check = (steps, classes, wanted, seed) => {
    const [logits, count] = [
      randn([classes, steps, 2], { seed, dtype: "float64" }).permute([2, 1, 0]),
      Math.min(wanted, classes ** steps),
    ];
    const { tokens, scores } = bestSequences(logits, count);
    const expected = logits.toArray().map((rows) =>
      Array.from(positionsIn(rows.map(() => classes)), (path) => ({
        path: [...path],
        score: sum(path.map((token, step) => logSoftmax(rows[step])[token])),
      }))
        .sort((a, b) => b.score - a.score)
        .slice(0, count),
    );
    expect(tokens.toArray()).toEqual(expected.map((item) => item.map(({ path }) => path)));
    expectClose(
      scores,
      expected.flat().map(({ score }) => score),
      1e-9,
    );
  };
  fc.assert(
    fc.property(fc.nat(4), fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 40 }), fc.nat(), scoped(check)),
    { seed: 1 },
  );
  expect(() => scope(() => bestSequences(zeros([1, 2, 2]), 5))).toThrow(failure("INVALID_ARGUMENT", /from 1 to 4/));
});
