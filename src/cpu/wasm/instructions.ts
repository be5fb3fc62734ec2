/** The WebAssembly instructions that kernels use, under their names in the text format. */

// biome-ignore format: one line for each family
const SCALAR = {
  loop: 0x03, if: 0x04, else: 0x05, end: 0x0b, br_if: 0x0d, call: 0x10, select: 0x1b,
  "local.get": 0x20, "local.set": 0x21,
  "i32.load": 0x28, "i32.store": 0x36, "i32.const": 0x41,
  "i32.eqz": 0x45, "i32.eq": 0x46, "i32.lt_s": 0x48, "i32.gt_s": 0x4a,
  "i32.add": 0x6a, "i32.sub": 0x6b, "i32.mul": 0x6c, "i32.div_u": 0x6e, "i32.rem_u": 0x70,
  "i32.ctz": 0x68, "i32.and": 0x71, "i32.or": 0x72, "i32.shr_u": 0x76,
  "i64.add": 0x7c, "i64.mul": 0x7e, "i64.div_u": 0x80, "i32.wrap_i64": 0xa7, "i64.extend_i32_u": 0xad,
} as const;

// biome-ignore format: one line for each family
const VECTOR = {
  "v128.load": 0, "v128.load32_zero": 92, "v128.load64_zero": 93, "v128.store": 11, "v128.const": 12,
  "v128.load8_splat": 7, "v128.load16_splat": 8, "v128.load32_splat": 9, "v128.load64_splat": 10,
  "v128.load8_lane": 84, "v128.load16_lane": 85, "v128.load32_lane": 86, "v128.load64_lane": 87,
  "v128.store8_lane": 88, "v128.store16_lane": 89, "v128.store32_lane": 90, "v128.store64_lane": 91,
  "v128.not": 77, "v128.and": 78, "v128.or": 80, "v128.xor": 81, "v128.bitselect": 82, "v128.any_true": 83,
  "i8x16.shuffle": 13, "i32x4.splat": 17, "i32x4.extract_lane": 27, "f64x2.splat": 20, "f64x2.extract_lane": 33,
  "i32x4.eq": 55, "i32x4.ne": 56, "i32x4.lt_s": 57, "i32x4.le_s": 61, "i32x4.abs": 160, "i32x4.neg": 161,
  "i32x4.add": 174, "i32x4.sub": 177, "i32x4.mul": 181, "i32x4.min_s": 182, "i32x4.max_s": 184,
  "i32x4.bitmask": 164, "i32x4.shl": 171, "i32x4.shr_u": 173, "i64x2.shl": 203, "i64x2.shr_u": 205,
  "f32x4.eq": 65, "f32x4.ne": 66, "f32x4.lt": 67, "f32x4.le": 69, "f32x4.abs": 224, "f32x4.neg": 225, "f32x4.sqrt": 227,
  "f32x4.add": 228, "f32x4.sub": 229, "f32x4.mul": 230, "f32x4.div": 231, "f32x4.nearest": 106, "f32x4.floor": 104,
  "f32x4.pmin": 234, "f32x4.pmax": 235,
  "f64x2.eq": 71, "f64x2.ne": 72, "f64x2.lt": 73, "f64x2.le": 75, "f64x2.abs": 236, "f64x2.neg": 237, "f64x2.sqrt": 239,
  "f64x2.add": 240, "f64x2.sub": 241, "f64x2.mul": 242, "f64x2.div": 243, "f64x2.nearest": 148, "f64x2.floor": 117,
  "f64x2.pmin": 246, "f64x2.pmax": 247,
  "i8x16.narrow_i16x8_s": 101, "i16x8.narrow_i32x4_s": 133, "i16x8.shr_s": 140, "i32x4.dot_i16x8_s": 186,
  "i16x8.extend_low_i8x16_u": 137, "i32x4.extend_low_i16x8_u": 169,
  "f32x4.demote_f64x2_zero": 94, "f64x2.promote_low_f32x4": 95,
  "i32x4.trunc_sat_f32x4_s": 248, "f32x4.convert_i32x4_s": 250,
  "i32x4.trunc_sat_f64x2_s_zero": 252, "f64x2.convert_low_i32x4_s": 254,
} as const;

export type Instruction = keyof typeof SCALAR | keyof typeof VECTOR;

const VECTOR_PREFIX = 0xfd;

/** The bytes of each instruction, without its immediates. */
export const OPCODES = Object.fromEntries([
  ...Object.entries(SCALAR).map(([name, code]) => [name, [code]]),
  ...Object.entries(VECTOR).map(([name, code]) => [name, [VECTOR_PREFIX, ...unsigned(code)]]),
]) as Readonly<Record<Instruction, readonly number[]>>;

/** LEB128, the format's variable-length integer. */
export function unsigned(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80].concat(unsigned(value >>> 7));
}

export function signed(value: number): number[] {
  return value >= -0x40 && value < 0x40 ? [value & 0x7f] : [(value & 0x7f) | 0x80].concat(signed(value >> 7));
}
