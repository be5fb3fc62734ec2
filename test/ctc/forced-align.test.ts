import fc from "fast-check";
import { setThreads } from "ossicle";
import { forcedAlign } from "ossicle/ctc";
import { memory, randn, scope, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { fixture, readJson } from "../support/files.ts";
import { everyPath } from "../support/paths.ts";

const extents = ({ spans }) => spans.map(({ start, end }) => [start, end]);
/** As in reference/alignments.py. */
const scrambled = (length) => Array.from({ length }, (_, i) => (((i * i) % 1_000_003) * 7919 + i * 104_729) % 65_537);

test("small batches get the best of all paths, for any blank, lengths and strides", () => {
  const items = fc.array(fc.record({ length: fc.nat(6), picks: fc.array(fc.nat(), { maxLength: 3 }) }), {
    minLength: 1,
    maxLength: 3,
  });
  const check = (batch, classes, seed, dtype) => {
    const blank = seed % classes;
    const logits = randn([classes, 6, batch.length], { seed, dtype }).mul(3).permute([2, 1, 0]);
    const targets = batch.map(({ picks }) => picks.map((pick) => (blank + 1 + (pick % (classes - 1))) % classes));
    const lengths = batch.map(({ length }) => length);
    const best = logits.toArray().map((rows, item) =>
      everyPath(rows.slice(0, lengths[item]), classes, blank)
        .filter(({ labels }) => `${labels}` === `${targets[item]}`)
        .sort((a, b) => b.score - a.score)
        .at(0),
    );
    const run = () => forcedAlign(logits, targets, { blank, lengths });
    if (best.includes(undefined)) return void expect(run).toThrow(failure("INVALID_ARGUMENT", /at least/));
    run().forEach(({ score, spans }, item) => {
      const path = new Array(lengths[item]).fill(blank);
      for (const { token, start, end } of spans) path.fill(token, start, end);
      expect(path).toEqual(best[item].path);
      expectClose([score], [best[item].score], 1e-5);
    });
  };
  const dtypes = fc.constantFrom("float32", "float64");
  fc.assert(fc.property(items, fc.integer({ min: 2, max: 4 }), fc.nat(), dtypes, scoped(check)), {
    seed: 1,
    numRuns: 200,
  });
});

test.each(readJson(fixture("alignments.json")))(
  "$frames frames and $labels labels score as in torchaudio, on any number of threads",
  scoped(({ frames, labels, classes, score }) => {
    const logits = tensor(scrambled(frames * classes), { shape: [1, frames, classes] }).div(8192);
    const target = scrambled(labels).map((value) => 1 + (value % (classes - 1)));
    const [alone, shared] = [1, 2].map((threads) => {
      setThreads(threads);
      return forcedAlign(logits, [target])[0];
    });
    expectClose([alone.score], [score], 0, 2e-8);
    expect(alone.spans.map(({ token }) => token)).toEqual(target);
    expect(shared).toEqual(alone);
  }),
);

test(
  "a tie does not pick a worse third branch",
  scoped(() => {
    const [{ spans }] = forcedAlign(
      tensor([
        [
          [-1, 0, -5],
          [0, 0, -5],
          [-5, -5, 0],
        ],
      ]),
      [[1, 2]],
    );
    expect([spans[0].start, spans[1].start, spans[1].end]).toEqual([0, 2, 3]);
  }),
);

test(
  "a span holds all the frames of its label, and their mean probability",
  scoped(() => {
    const logits = tensor([
      [
        [0.1, 0.8, 0.1],
        [0.2, 0.6, 0.2],
        [0, 0, 1],
        [0, 0.1, 0.9],
      ],
    ]).log();
    const [alignment] = forcedAlign(logits, [[1, 2]]);
    expect(extents(alignment)).toEqual([
      [0, 2],
      [2, 4],
    ]);
    expectClose(
      alignment.spans.map(({ score }) => score),
      [0.7, 0.95],
      1e-6,
    );
  }),
);

test("66,000 frames and 16,500 labels take little memory", () => {
  const target = Array.from({ length: 16_500 }, (_, place) => 1 + (place % 7));
  const values = new Float32Array(66_000 * 8);
  for (let frame = 0; frame < 66_000; frame++) values[8 * frame + (frame % 4 === 1 ? target[frame >> 2] : 0)] = 4;
  const before = memory().peakBytes;
  const [alignment] = scope(() => forcedAlign(tensor(values, { shape: [1, 66_000, 8] }), [target]));
  expect(extents(alignment)).toEqual(target.map((_, place) => [4 * place + 1, 4 * place + 2]));
  expect(memory().peakBytes - before).toBeLessThan(20e6);
});

test(
  "what cannot be aligned is named",
  scoped(() => {
    expect(() => forcedAlign(zeros([2, 3, 6]), [[1], [1, 2, 3, 4, 5]])).toThrow(
      failure("INVALID_ARGUMENT", /item 1 has 3 frames, but its 5 labels need at least 5/),
    );
    expect(() => forcedAlign(zeros([1, 2, 2]), [[1, 1]])).toThrow(failure("INVALID_ARGUMENT", /at least 3/));
    expect(() => forcedAlign(tensor([[[0, -Infinity]]]), [[1]])).toThrow(failure("INVALID_ARGUMENT", /no path/));
    expect(() =>
      forcedAlign(
        tensor([
          [
            [0, 0],
            [0, NaN],
          ],
        ]),
        [[1]],
      ),
    ).toThrow(failure("INVALID_ARGUMENT", /frame 1 hold NaN/));
  }),
);
