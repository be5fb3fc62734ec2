/**
 * A real FFT of windowed frames: Stockham's mixed-radix transform of half their length, and then the split into even
 * and odd samples. The frames lie across the lanes, so no butterfly needs a shuffle.
 */
import type { FloatType } from "../../core/dtype.js";
import { ceilDiv, product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { fixed, type Grid, grid, pointer, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import {
  type Int,
  type IntLike,
  LANES,
  type Pointer,
  range,
  repeat,
  transpose,
  unravel,
  unrolled,
  type Vector,
} from "../../cpu/wasm/index.js";

const RADICES = [4, 2, 3, 5, 7];
/** Their results fill whole cache lines. */
const FRAMES_PER_TASK = 16;

type Complex = readonly [real: Vector, imaginary: Vector];

const add = (a: Complex, b: Complex): Complex => [a[0].add(b[0]), a[1].add(b[1])];
const sub = (a: Complex, b: Complex): Complex => [a[0].sub(b[0]), a[1].sub(b[1])];
const mul = ([a, b]: Complex, [c, d]: Complex): Complex => [a.mul(c).sub(b.mul(d)), a.mul(d).add(b.mul(c))];
const scaled = (a: Complex, factor: number): Complex => [a[0].mul(factor), a[1].mul(factor)];
/** `a - ib` and `a + ib`. */
const lessAndPlusI = (a: Complex, b: Complex): Complex[] => [
  [a[0].add(b[1]), a[1].sub(b[0])],
  [a[0].sub(b[1]), a[1].add(b[0])],
];

/** The radices for frames of this length, if it has no others. */
export function radicesOf(length: number): number[] | undefined {
  if (length % 4 !== 0) return undefined;
  const radices: number[] = [];
  for (const radix of RADICES) while ((length / 2 / product(radices)) % radix === 0) radices.push(radix);
  return 2 * product(radices) === length ? radices : undefined;
}

const fftKernel = kernel<{
  frames: Grid;
  window: Pointer;
  twiddles: Pointer;
  output: Grid;
  tasks: Int[];
  frameCount: Int;
  radices: number[];
  /** Scratch for half a frame of complex vectors. Each stage reads one and writes the other. */
  buffers: Pointer[];
}>(({ frames, window, twiddles, output, tasks, frameCount, radices, buffers }, task) => {
  const [lanes, half] = [LANES[frames.dtype as FloatType], product(radices)];
  const partsAt = (buffer: Pointer, index: IntLike): Pointer[] =>
    unrolled(2, (part) => buffer.at(index, 2 * lanes).at(part * lanes));
  const load = (buffer: Pointer, index: IntLike): Complex =>
    partsAt(buffer, index).map((part) => part.load()) as [Vector, Vector];
  const twiddle = (index: Int): Complex => [twiddles.at(index, 2).splat(), twiddles.at(index, 2).at(1).splat()];

  function stage(from: Pointer, to: Pointer, radix: number, stride: number): void {
    repeat(half / stride / radix, (group) => {
      const factors = unrolled(radix, (j) => twiddle(group.mul(2 * stride * j)));
      const [source, target] = [from.at(group, 2 * lanes * stride), to.at(group, 2 * lanes * stride * radix)];
      repeat(stride, (offset) => {
        const inputs = unrolled(radix, (k) => load(source.at(offset, 2 * lanes), (k * half) / radix));
        for (const [j, sum] of butterfly(inputs).entries()) {
          const result = j > 0 && stride * radix < half ? mul(sum, factors[j]) : sum;
          for (const [part, place] of partsAt(target.at(offset, 2 * lanes), j * stride).entries())
            place.store(result[part]);
        }
      });
    });
  }

  const [item, block] = unravel(task, tasks);
  const first = block.mul(FRAMES_PER_TASK);
  range(first, frameCount.min(first.add(FRAMES_PER_TASK)), lanes, (frame) => {
    const sources = unrolled(lanes, (lane) => frames.at(item, frame.add(lane).min(frameCount.sub(1))));
    range(0, 2 * half, lanes, (sample) => {
      const weights = window.at(sample).load();
      const bySample = transpose(sources.map((source) => source.at(sample).load().mul(weights)));
      for (const [index, values] of bySample.entries())
        buffers[0]
          .at(sample, lanes)
          .at(index * lanes)
          .store(values);
    });
    for (const [index, radix] of radices.entries())
      stage(buffers[index % 2], buffers[1 - (index % 2)], radix, product(radices.slice(0, index)));

    const spectrum = buffers[radices.length % 2];
    repeat(half + 1, (bin) => {
      const [own, mirrored] = [bin, bin.mul(-1).add(half)].map((index) =>
        load(spectrum, index.lt(half).select(index, 0)),
      );
      const conjugate: Complex = [mirrored[0], mirrored[1].neg()];
      const [result] = lessAndPlusI(add(own, conjugate), mul(sub(own, conjugate), twiddle(bin)));
      for (const [part, values] of scaled(result, 0.5).entries()) output.at(item, bin, part, frame).store(values);
    });
  });
});

/** The DFT of two, four or an odd number of values. */
function butterfly(inputs: readonly Complex[]): Complex[] {
  const [[a, b, c, d], radix] = [inputs, inputs.length];
  if (radix === 2) return [add(a, b), sub(a, b)];
  if (radix === 4) {
    const [evens, odds] = [butterfly([a, c]), butterfly([b, d])];
    const [first, third] = lessAndPlusI(evens[1], odds[1]);
    return [add(evens[0], odds[0]), first, sub(evens[0], odds[0]), third];
  }
  // Inputs and outputs pair up from both ends, where the cosines are equal and the sines opposite.
  const pairs = unrolled(radix >> 1, (k) => butterfly([inputs[k + 1], inputs[radix - 1 - k]]));
  const outputs = unrolled(radix >> 1, (j) => {
    const angleOf = (k: number): number => (2 * Math.PI * (j + 1) * (k + 1)) / radix;
    const cosines = pairs.map(([sum], k) => scaled(sum, Math.cos(angleOf(k)))).reduce(add, a);
    return lessAndPlusI(
      cosines,
      pairs.map(([, difference], k) => scaled(difference, Math.sin(angleOf(k)))).reduce(add),
    );
  });
  return [
    pairs.map(([sum]) => sum).reduce(add, a),
    ...outputs.map(([low]) => low),
    ...outputs.map(([, high]) => high).reverse(),
  ];
}

/**
 * `frames` is `[batch, count, length]` with a dense last axis, `twiddles` is `[length, 2]`, and `output` is
 * `[batch, bins, 2, count]` with the count rounded up to whole vectors.
 */
export function fftInto(output: View, [frames, window, twiddles]: readonly View[]): void {
  const [batch, frameCount, length] = frames.layout.shape;
  const tasks = [batch, ceilDiv(frameCount, FRAMES_PER_TASK)];
  fftKernel(
    {
      frames: grid(frames),
      window: pointer(window),
      twiddles: pointer(twiddles),
      output: grid(output),
      tasks,
      frameCount,
      radices: (radicesOf(length) as number[]).map(fixed),
      buffers: unrolled(2, () => scratch(frames.dtype, length * LANES[frames.dtype as FloatType])),
    },
    { tasks: product(tasks), work: 8 * batch * frameCount * length },
  );
}
