import fc from "fast-check";
import { monotonicAlign, monotonicArgmax, quantize, regulateLength } from "ossicle/sequence";
import { concat, full, randn, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";

/** The best score and durations for the tokens from `token` on, over the frames from `frame` on, by trying all. */
function bestSplit(scores, tokens, frames, token = 0, frame = 0) {
  if (token === tokens) return { score: frame === frames ? 0 : -Infinity, durations: [] };
  let [best, own] = [{ score: -Infinity }, 0];
  for (let end = frame + 1; end <= frames; end++) {
    own += scores[token][end - 1];
    const rest = bestSplit(scores, tokens, frames, token + 1, end);
    if (own + rest.score > best.score) best = { score: own + rest.score, durations: [end - frame, ...rest.durations] };
  }
  return best;
}

test("monotonicAlign finds the best of all splits, for any lengths, strides and dtype", () => {
  const items = fc.array(fc.tuple(fc.integer({ min: 1, max: 7 }), fc.nat(4)), { minLength: 1, maxLength: 3 });
  const check = (sizes, seed, dtype, isTransposed) => {
    const [tokenLengths, frameLengths] = [
      sizes.map(([tokens]) => tokens),
      sizes.map(([tokens, spare]) => tokens + spare),
    ];
    const strided = randn([sizes.length, 11, 7], { seed, dtype }).transpose(1, 2);
    const scores = isTransposed ? strided : strided.contiguous();
    const expected = scores
      .toArray()
      .map((rows, item) => bestSplit(rows, tokenLengths[item], frameLengths[item]).durations);
    for (const [item, frames] of frameLengths.entries()) scores.slice(item, null, [frames]).fill_(NaN);
    const { path, durations } = monotonicAlign(scores, { tokenLengths, frameLengths });
    expect(durations.toArray()).toEqual(
      expected.map((item) => Array.from({ length: 7 }, (_, token) => item[token] ?? 0)),
    );
    const owners = expected.map((item) => item.flatMap((duration, token) => new Array(duration).fill(token)));
    expect(path.toArray()).toEqual(
      scores
        .toArray()
        .map((rows, item) => rows.map((row, token) => row.map((_, frame) => Number(owners[item][frame] === token)))),
    );
  };
  fc.assert(fc.property(items, fc.nat(), fc.constantFrom("float32", "float64"), fc.boolean(), scoped(check)), {
    seed: 1,
  });
});

test(
  "monotonicAlign gives every token a frame, or says why it cannot",
  scoped(() => {
    expect(
      monotonicAlign(
        tensor([
          [
            [0, 0, 1],
            [9, 9, 0],
          ],
        ]),
      ).durations.toArray(),
    ).toEqual([[1, 2]]);
    expect(monotonicAlign(full([1, 3, 4], -Infinity)).durations.toArray()).toEqual([[1, 1, 2]]);
    expect(() => monotonicAlign(full([1, 2, 4], Infinity))).toThrow(failure("INVALID_ARGUMENT", /Infinity/));
    expect(() => monotonicAlign(zeros([1, 3, 2]))).toThrow(failure("INVALID_ARGUMENT", /3 tokens and 2 frames/));
    expect(() =>
      monotonicAlign(
        tensor([
          [
            [0, NaN],
            [0, 0],
          ],
        ]),
      ),
    ).toThrow(failure("INVALID_ARGUMENT", /NaN/));
  }),
);

test(
  "monotonicArgmax never goes back, even when all that is left is impossible",
  scoped(() => {
    const scores = tensor([
      [
        [0, 5, 0],
        [9, 1, 1],
        [9, 0, 2],
        [9, 9, -Infinity],
      ],
      [
        [1, 0, 0],
        [1, 0, 0],
        [0, 1, 0],
        [1, 0, 0],
      ],
    ]);
    const frames = [
      [1, 1, 2, 2],
      [0, 0, 1, 1],
    ];
    expect(monotonicArgmax(scores).toArray()).toEqual(
      frames.map((item) => item.map((frame) => [0, 1, 2].map((each) => Number(each === frame)))),
    );
  }),
);

test("regulateLength repeats, pads and cuts, and sums the gradient back", () => {
  const rows = fc.array(fc.array(fc.integer({ min: -2, max: 4 }), { minLength: 3, maxLength: 3 }), {
    minLength: 1,
    maxLength: 3,
  });
  const check = (durations, frames) => {
    const x = randn([durations.length, 3, 2], { seed: 1, requiresGrad: true });
    const sources = durations.map((item) =>
      item.flatMap((count, step) => new Array(Math.max(count, 0)).fill(step)).slice(0, frames),
    );
    const length = frames ?? Math.max(...sources.map(({ length }) => length));
    const { values, lengths } = regulateLength(x, tensor(durations, { dtype: "int32" }), { frames });
    expect(lengths.toArray()).toEqual(sources.map(({ length }) => length));
    expect(values.toArray()).toEqual(
      x.toArray().map((item, index) => Array.from({ length }, (_, frame) => item[sources[index][frame]] ?? [0, 0])),
    );

    const upstream = randn(values.shape, { seed: 2 });
    values.backward(upstream);
    const expected = new Array(x.numel()).fill(0);
    for (const [item, frames] of upstream.toArray().entries()) {
      for (const [frame, step] of sources[item].entries())
        for (const axis of [0, 1]) expected[6 * item + 2 * step + axis] += frames[frame][axis];
    }
    expectClose(x.grad, expected, 1e-6);
  };
  fc.assert(fc.property(rows, fc.option(fc.nat(14), { nil: undefined }), scoped(check)), { seed: 1 });
  scoped(() => expect(() => regulateLength(zeros([1, 1, 1]), [[1.5]])).toThrow(failure("INVALID_ARGUMENT", /1.5/)))();
});

test("quantize finds the nearest code, the first of equals, however far from the origin", () => {
  const check = (codes, width, seed, offset, isCoarse) => {
    // Two clusters on either side, so that centring alone does not help.
    const points = (count, stream) => {
      const near = randn([count, width], { seed: seed + stream });
      const spread = isCoarse ? near.floor() : near;
      return concat([spread.add(offset), spread.sub(offset / 2)]);
    };
    const [x, codebook] = [points(13, 0).reshape([2, 13, width]), points(codes, 1)];
    const book = codebook.toArray();
    const expected = x.toArray().map((item) =>
      item.map((vector) => {
        const distances = book.map((code) =>
          code.reduce((total, value, axis) => total + (value - vector[axis]) ** 2, 0),
        );
        return distances.indexOf(Math.min(...distances));
      }),
    );
    const { values, indices } = quantize(x, codebook);
    expect(indices.toArray()).toEqual(expected);
    expect(values.toArray()).toEqual(expected.map((item) => item.map((index) => book[index])));
  };
  const sizes = fc.integer({ min: 1, max: 37 });
  fc.assert(fc.property(sizes, sizes, fc.nat(), fc.constantFrom(0, 1e3, 1e5), fc.boolean(), scoped(check)), {
    seed: 1,
  });
});

test(
  "quantize passes the gradient straight through",
  scoped(() => {
    const [x, upstream] = [randn([5, 3], { seed: 1, requiresGrad: true }), randn([5, 3], { seed: 2 })];
    const codebook = randn([1, 3], { seed: 3 });
    const { values } = quantize(x, codebook);
    values.backward(upstream);
    expect([x.grad.equal(upstream), values.equal(codebook.expand([5, 3]))]).toEqual([true, true]);
    expect(() => quantize(tensor([[NaN, 0, 0]]), codebook)).toThrow(failure("INVALID_ARGUMENT", /not finite/));
  }),
);
