import { DTYPES, type DType } from "../../core/dtype.js";
import { ceilDiv, product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { pointer, scalar } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import {
  convert,
  eachVector,
  type Int,
  type Lanes,
  laneNumbers,
  type Pointer,
  range,
  VECTOR_BYTES,
  Vector,
} from "../../cpu/wasm/index.js";
import { KEY_PARITY, keyOf, RANDOM_BITS, type RandomStream, ROTATIONS, ROUNDS, thresholdOf } from "./threefry.js";

const BLOCK = 1024;

function threefry([key0, key1]: readonly Vector[], counter: readonly Vector[]): Vector[] {
  const keys = [key0, key1, key0.xor(key1).xor(KEY_PARITY)];
  let [a, b] = [counter[0].add(key0), counter[1].add(key1)];
  for (let round = 0; round < ROUNDS; round++) {
    const rotation = ROTATIONS[round % 8];
    a = a.add(b);
    b = b
      .shiftLeft(rotation)
      .or(b.shiftRight(32 - rotation))
      .xor(a);
    if (round % 4 < 3) continue;
    const injection = (round + 1) / 4;
    [a, b] = [a.add(keys[injection % 3]), b.add(keys[(injection + 1) % 3]).add(injection)];
  }
  return [a, b];
}

function toUnitInterval([high, low]: readonly Vector[], dtype: DType): Vector {
  const topBits = (word: Vector, count: number): Vector =>
    convert(word.shiftRight(32 - count), DTYPES[dtype].computesIn).mul(2 ** -count);
  const bits = RANDOM_BITS[dtype];
  return bits ? topBits(high, bits) : topBits(high, 26).add(topBits(low, 27).mul(2 ** -26));
}

interface Draw {
  output: Pointer;
  count: Int;
  key: Vector[];
  stream: Vector;
}

const uniformKernel = kernel<Draw>(({ output, count, key, stream }, task) => {
  const start = task.mul(BLOCK);
  const write = (lanes: Lanes): void => {
    const positions = Vector.fromInt(lanes.index).add(laneNumbers("int32"));
    lanes.store(output, toUnitInterval(threefry(key, [positions, stream]), output.dtype));
  };
  eachVector(DTYPES[output.dtype].computesIn, count.min(start.add(BLOCK)), write, start);
});

/**
 * Each lane's 64 bits decide four booleans, one to a byte. It fills the last vector, as storage is whole cache
 * lines.
 */
const bernoulliKernel = kernel<Draw & { threshold: Vector }>(({ output, count, key, stream, threshold }, task) => {
  const start = task.mul(BLOCK);
  range(start, count.min(start.add(BLOCK)), VECTOR_BYTES, (first) => {
    const words = threefry(key, [Vector.fromInt(first.div(4)).add(laneNumbers("int32")), stream]);
    const draws = words.flatMap((word) => [word.and(0xffff), word.shiftRight(16)]);
    const flags = draws.map((draw, byte) => draw.lt(threshold).and(1 << (8 * byte)));
    output.at(first).storeBits(flags.reduce((a, b) => a.or(b)));
  });
});

export function uniformInto(output: View, stream: RandomStream): void {
  const draw = drawOf(output, stream);
  uniformKernel(draw, { tasks: ceilDiv(draw.count, BLOCK), work: draw.count * 16 });
}

export function bernoulliInto(output: View, stream: RandomStream, probability: number): void {
  const draw = drawOf(output, stream);
  const threshold = scalar("int32", thresholdOf(probability));
  bernoulliKernel({ ...draw, threshold }, { tasks: ceilDiv(draw.count, BLOCK), work: draw.count * 4 });
}

function drawOf(output: View, stream: RandomStream): Parameters<typeof uniformKernel>[0] {
  const key = keyOf(stream).map((word) => scalar("int32", word));
  return { output: pointer(output), count: product(output.layout.shape), key, stream: scalar("int32", stream.index) };
}
