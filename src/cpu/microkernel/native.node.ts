/** The addon's microkernels, as kernels call them. */
import { DTYPES } from "../../core/dtype.js";
import { ceilDiv } from "../../core/shape.js";
import { loadAddon, type NativeMicrokernel } from "./addon.node.js";
import { elementOf, LINE_BYTES, type MicrokernelFunction, type MicrokernelType, panelWidth } from "./contract.js";

const LABELS: Readonly<Record<string, string>> = { avx512: "AVX-512", avx2: "AVX2", neon: "NEON" };

/** Bound to no heap, and never called. */
let available: readonly NativeMicrokernel[] | undefined;

function bindTo(heapStart: Uint8Array): NativeMicrokernel[] {
  const addon = loadAddon();
  return "whyNot" in addon ? [] : addon.bind(heapStart);
}

function instructionSetFor(type: MicrokernelType): string | undefined {
  available ??= bindTo(new Uint8Array(1));
  return available.find((each) => each.type === type)?.instructionSet;
}

export const hasNativeMicrokernel = (type: MicrokernelType): boolean => instructionSetFor(type) !== undefined;

/** Which microkernels run here, in words. */
export function describeMicrokernel(): string {
  const addon = loadAddon();
  if ("whyNot" in addon) return `WebAssembly SIMD (${addon.whyNot})`;
  const [float, int8] = (["float32", "int8"] as const).map((type) => LABELS[instructionSetFor(type) ?? ""]);
  if (!float) return "WebAssembly SIMD (the addon has no microkernel for this processor)";
  return int8 === float ? `native ${float}` : `native ${float}, and for integers ${int8 ?? "WebAssembly SIMD"}`;
}

/** C has no guard pages to catch a bad address, so every range is checked before it gets there. */
export function nativeMicrokernel(type: MicrokernelType, memory: WebAssembly.Memory): MicrokernelFunction | undefined {
  const multiply = bindTo(new Uint8Array(memory.buffer, 0, 1)).find((each) => each.type === type)?.multiply;
  if (!multiply) return undefined;
  const { bytes } = DTYPES[elementOf(type)];
  const lineBytes = type === "float16" ? LINE_BYTES / 2 : LINE_BYTES;
  let heapBytes = 0;

  function check(start: number, byteLength: number): void {
    if (start + byteLength > heapBytes) heapBytes = memory.buffer.byteLength;
    if (start < 0 || byteLength < 0 || start + byteLength > heapBytes) {
      throw new RangeError(`the microkernel was given ${byteLength} bytes at ${start}, outside the heap`);
    }
  }

  return (...operands) => {
    const [rows, rowStride, rowCount, panels, columnCount, depth, sums, sumPanelStride, sumRowStride, , bias] =
      operands;
    if (rowCount <= 0 || columnCount <= 0) return;
    const panelCount = ceilDiv(columnCount, panelWidth(type));
    check(rows >>> 0, depth * bytes);
    check((rows >>> 0) + (rowCount - 1) * rowStride * bytes, depth * bytes);
    check(panels >>> 0, depth * panelCount * lineBytes);
    const lastLine = (panelCount - 1) * (sumPanelStride >>> 0) + (rowCount - 1) * (sumRowStride >>> 0);
    check(sums >>> 0, lastLine * bytes + LINE_BYTES);
    check(bias >>> 0, panelCount * LINE_BYTES);
    multiply(...operands);
  };
}
