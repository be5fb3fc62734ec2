/** Conversions between storage dtypes and compute types. The results match the CPU's bit for bit. */
import type { DType } from "../../core/dtype.js";
import type { WgslType } from "../argument.js";

/** An expression of `type` for an element's bits. */
export function decoded(bits: string, dtype: DType, type: WgslType): string {
  if (dtype === "float32") return converted(`bitcast<f32>(${bits})`, "f32", type);
  if (dtype === "float16") return converted(`fromHalf(${bits})`, "f32", type);
  if (dtype === "bfloat16") return converted(`bitcast<f32>(${bits} << 16)`, "f32", type);
  return converted(`bitcast<i32>(${bits})`, "i32", type);
}

/** An expression for the bits that hold a value of `type`. */
export function encoded(value: string, type: WgslType, dtype: DType): string {
  if (dtype === "bool") return type === "f32" ? `u32(!isZero(${value}))` : `u32(${value} != 0)`;
  if (dtype === "float16") return `toHalf(f32(${value}))`;
  if (dtype === "bfloat16") return `toBfloat16(f32(${value}))`;
  if (dtype === "float32") return `bitcast<u32>(f32(${value}))`;
  const bits = `bitcast<u32>(${converted(value, type, "i32")})`;
  return dtype === "uint8" ? `(${bits} & 0xff)` : bits;
}

function converted(value: string, from: WgslType, to: WgslType): string {
  if (from === to) return value;
  return to === "f32" ? `f32(${value})` : `truncated(${value})`;
}

/**
 * WGSL lets a driver assume that no value is NaN or infinite, and refuses them as constants. So they are made and
 * recognised by their bits. Its own packing of halves promises no rounding.
 */
export const BITS = /* wgsl */ `
  fn fromBits(bits: u32) -> f32 { return bitcast<f32>(bits); }
  fn infinity() -> f32 { return fromBits(0x7f800000); }
  fn negativeInfinity() -> f32 { return fromBits(0xff800000); }
  fn nan() -> f32 { return fromBits(0x7fc00000); }
  const LOWEST_FINITE = -0x1.fffffep127f;

  fn magnitudeBits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffff; }
  fn signBit(x: f32) -> u32 { return bitcast<u32>(x) & 0x80000000; }
  fn isNan(x: f32) -> bool { return magnitudeBits(x) > 0x7f800000; }
  fn isInfinite(x: f32) -> bool { return magnitudeBits(x) == 0x7f800000; }
  fn isFinite(x: f32) -> bool { return magnitudeBits(x) < 0x7f800000; }
  fn isZero(x: f32) -> bool { return magnitudeBits(x) == 0; }

  // An integer key that sorts as the floats do, with -0 equal to 0.
  fn orderedBits(x: f32) -> i32 {
    let magnitude = i32(magnitudeBits(x));
    return select(-magnitude, magnitude, signBit(x) == 0);
  }

  fn truncated(x: f32) -> i32 {
    let limit = select(i32(-0x80000000), 0x7fffffff, signBit(x) == 0);
    return select(select(limit, 0, isNan(x)), i32(x), magnitudeBits(x) < 0x4f000000);
  }

  // Shifts right, rounding to nearest and ties to even.
  fn shiftRightRounded(bits: u32, count: u32) -> u32 {
    return (bits + ((bits >> count) & 1) + (1u << (count - 1)) - 1) >> count;
  }

  fn toBfloat16(x: f32) -> u32 { return select(shiftRightRounded(bitcast<u32>(x), 16), 0x7fc0, isNan(x)); }

  // float32 has 13 more bits of fraction than float16, and an exponent bias larger by 112.
  fn toHalf(x: f32) -> u32 {
    let normal = min(shiftRightRounded(magnitudeBits(x) - (112u << 23), 13), 0x7c00);
    let subnormal = u32(round(abs(x) * 0x1p24));
    let magnitude = select(normal, subnormal, magnitudeBits(x) < (113u << 23));
    return select(magnitude | (signBit(x) >> 16), 0x7e00, isNan(x));
  }

  fn fromHalf(half: u32) -> f32 {
    let magnitude = half & 0x7fff;
    let normal = (magnitude << 13) + (select(112u, 224u, magnitude >= 0x7c00) << 23);
    let subnormal = bitcast<u32>(f32(magnitude) * 0x1p-24);
    return fromBits(select(normal, subnormal, magnitude < 0x400) | ((half & 0x8000) << 16));
  }`;
