/** Conversions between storage dtypes and compute lanes. Stored values are packed in the low bytes. */
import { type ComputeType, DTYPES, type DType } from "../../core/dtype.js";
import type { Instruction } from "./instructions.js";
import { Vector } from "./vector.js";

const CONVERSIONS: Readonly<Record<ComputeType, Partial<Record<ComputeType, Instruction>>>> = {
  float32: { float64: "f64x2.promote_low_f32x4", int32: "i32x4.trunc_sat_f32x4_s" },
  float64: { float32: "f32x4.demote_f64x2_zero", int32: "i32x4.trunc_sat_f64x2_s_zero" },
  int32: { float32: "f32x4.convert_i32x4_s", float64: "f64x2.convert_low_i32x4_s" },
};

/** Converts values lane by lane. To or from float64, only the first two lanes count. */
export function convert(values: Vector, type: ComputeType): Vector {
  const instruction = CONVERSIONS[values.type][type];
  return instruction ? values.apply(instruction).bitsAs(type) : values;
}

/** Two vectors of float64 as one of four lanes. */
export function joinHalves(low: Vector, high: Vector, type: ComputeType): Vector {
  return convert(low, type).shuffle([0, 2], convert(high, type));
}

export function fromStored(stored: Vector, dtype: DType, type: ComputeType): Vector {
  const { bytes, computesIn } = DTYPES[dtype];
  const halves = bytes === 1 ? stored.apply("i16x8.extend_low_i8x16_u") : stored;
  const words = (bytes <= 2 ? halves.apply("i32x4.extend_low_i16x8_u") : halves).bitsAs("int32");
  if (dtype === "float16") return convert(fromHalfBits(words), type);
  return convert((dtype === "bfloat16" ? words.shiftLeft(16) : words).bitsAs(computesIn), type);
}

export function toStored(values: Vector, dtype: DType): Vector {
  const { bytes, computesIn } = DTYPES[dtype];
  let words = convert(dtype === "bool" ? values.eq(0).not().and(1) : values, computesIn);
  if (dtype === "float16") words = toHalfBits(words);
  if (dtype === "bfloat16") words = toBfloat16Bits(words);
  if (bytes >= 4) return words;
  const lowParts = Array.from({ length: 16 / bytes }, (_, part) => (part % 4) * (4 / bytes));
  return words.shuffle(lowParts);
}

/** float32 has 13 more bits of fraction than float16, and an exponent bias larger by 112. */
export const EXTRA_BITS = 13;
export const EXTRA_BIAS = 112;

function fromHalfBits(half: Vector): Vector {
  const magnitude = half.and(0x7fff);
  // Multiplying rebiases the exponent and normalises subnormal values in one step.
  const finite = magnitude
    .shiftLeft(EXTRA_BITS)
    .bitsAs("float32")
    .mul(2 ** EXTRA_BIAS);
  const infinityOrNaN = magnitude.gt(0x7bff).and(0x7f800000);
  return finite.or(infinityOrNaN).or(half.and(0x8000).shiftLeft(16));
}

function toHalfBits(values: Vector): Vector {
  const magnitude = values.abs();
  const bits = magnitude.bitsAs("int32");
  const normal = shiftRightRounded(bits.sub(EXTRA_BIAS << 23), EXTRA_BITS).atMost(0x7c00);
  // At 0.5 a float32's ulp is 2^-24, as for subnormal halves, so the addition does the rounding.
  const subnormal = magnitude.add(0.5).bitsAs("int32").sub(magnitude.like(0.5));
  const finite = magnitude.lt(2 ** -14).select(subnormal, normal);
  const sign = values.bitsAs("int32").shiftRight(16).and(0x8000);
  return values.isNaN().select(Vector.splat("int32", 0x7e00), finite.or(sign));
}

function toBfloat16Bits(values: Vector): Vector {
  return values.isNaN().select(Vector.splat("int32", 0x7fc0), shiftRightRounded(values.bitsAs("int32"), 16));
}

/** Shifts right, rounding to nearest and ties to even. */
function shiftRightRounded(bits: Vector, count: number): Vector {
  const odd = bits.shiftRight(count).and(1);
  return bits.add(odd.add(2 ** (count - 1) - 1)).shiftRight(count);
}
