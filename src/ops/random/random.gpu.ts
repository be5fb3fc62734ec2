import { rowMajor } from "../../core/layout.js";
import { allAxes, ceilDiv, product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { FLAT, target } from "../../gpu/arrays.js";
import { kernel } from "../../gpu/kernel.js";
import { KEY_PARITY, keyOf, RANDOM_BITS, type RandomStream, ROTATIONS, ROUNDS, thresholdOf } from "./threefry.js";

type Draw = { output: Argument; keyLow: number; keyHigh: number; stream: number };

function round(number: number): string {
  const rotation = ROTATIONS[number % ROTATIONS.length];
  const mix = `state.x += state.y; state.y = ((state.y << ${rotation}) | (state.y >> ${32 - rotation})) ^ state.x;`;
  const injection = (number + 1) / 4;
  return number % 4 < 3
    ? mix
    : `${mix} state += vec2(keys[${injection % 3}], keys[${(injection + 1) % 3}] + ${injection});`;
}

const THREEFRY = /* wgsl */ `
  fn threefry(position: i32) -> vec2u {
    let keys = vec3u(vec3(params.keyLow, params.keyHigh, params.keyLow ^ params.keyHigh ^ ${KEY_PARITY}));
    var state = vec2u(vec2(position, params.stream)) + keys.xy;
    ${allAxes(ROUNDS).map(round).join("\n")}
    return state;
  }`;

const uniformKernel = kernel<Draw & { bits: number }>(
  () => /* wgsl */ `
    ${THREEFRY}
    fn each(index: i32) { setOutput(index, ldexp(f32(threefry(index).x >> u32(32 - params.bits)), -params.bits)); }`,
);

/** An invocation's 64 bits decide four booleans, which fill a word. */
const bernoulliKernel = kernel<Draw & { threshold: number }>(
  () => /* wgsl */ `
    ${THREEFRY}
    fn each(index: i32) {
      let draws = (threefry(index).xxyy >> vec4(0, 16, 0, 16)) & vec4(0xffff);
      setOutput(index, dot(vec4i(draws < vec4(u32(params.threshold))), vec4(1, 1 << 8, 1 << 16, 1 << 24)));
    }`,
);

export function uniformOnGpu(output: View, stream: RandomStream): void {
  uniformKernel({ ...drawOf(output, stream), bits: RANDOM_BITS[output.dtype] as number }, product(output.layout.shape));
}

export function bernoulliOnGpu({ storage }: View, stream: RandomStream, probability: number): void {
  const count = ceilDiv(storage.byteLength, 4);
  const words: View = { storage, dtype: "int32", layout: rowMajor([count]) };
  bernoulliKernel({ ...drawOf(words, stream), threshold: thresholdOf(probability) }, count);
}

function drawOf(output: View, stream: RandomStream): Draw {
  const [keyLow, keyHigh] = keyOf(stream);
  return { output: target(output, FLAT), keyLow, keyHigh, stream: stream.index };
}
