// In Node, WebGPU's own names for its flags exist only if a program makes them global.
export const USAGE = { mapRead: 0x1, copyFrom: 0x4, copyTo: 0x8, uniform: 0x40, storage: 0x80 } as const;
export const MAP_FOR_READING = 0x1;

/** What every WebGPU device allows. Kernels stay within these, so what runs on one device runs on all. */
export const LIMITS = {
  lanes: 256,
  workgroupsPerAxis: 65_535,
  workgroupBytes: 16_384,
  bindings: 8,
  uniformBytes: 65_536,
  uniformAlignment: 256,
} as const;

export const WORD_BYTES = 4;
