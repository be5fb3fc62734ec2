/** The addon's panels, as kernels call them. */
import { DTYPES } from "../../core/dtype.js";
import { ceilDiv } from "../../core/shape.js";
import { loadAddon } from "./addon.node.js";
import { elementOf, type PanelFunction, type PanelType, STRIP_BYTES, stripWidth } from "./contract.js";

const INSTRUCTION_SETS: Readonly<Record<string, string>> = { avx512: "AVX-512", avx2: "AVX2", neon: "NEON" };

/** Which panels run here, in words. */
export function describePanel(): string {
  const addon = loadAddon();
  if ("whyNot" in addon) return `WebAssembly SIMD (${addon.whyNot})`;
  const [float, int8] = (["float32", "int8"] as const).map(
    (type) => INSTRUCTION_SETS[bestOf(type)?.split("_")[0] ?? ""],
  );
  if (!float) return "WebAssembly SIMD (the addon has no panel for this processor)";
  return int8 === float ? `native ${float}` : `native ${float}, and for int8 ${int8 ?? "WebAssembly SIMD"}`;
}

export const hasNativePanel = (type: PanelType): boolean => bestOf(type) !== undefined;

let nativeNames: readonly string[] | undefined;

function bestOf(type: PanelType): string | undefined {
  const addon = loadAddon();
  nativeNames ??= "whyNot" in addon ? [] : Object.keys(addon.bind(new Uint8Array(1)));
  return nativeNames.find((name) => name.endsWith(type));
}

/** C has no guard pages to catch a bad address, so every range is checked before it gets there. */
export function nativePanel(type: PanelType, memory: WebAssembly.Memory): PanelFunction | undefined {
  const addon = loadAddon();
  const panels = "whyNot" in addon ? {} : addon.bind(new Uint8Array(memory.buffer, 0, 1));
  const multiply = panels[bestOf(type) ?? ""];
  if (!multiply) return undefined;
  const { bytes } = DTYPES[elementOf(type)];
  const lineBytes = type === "float16" ? STRIP_BYTES / 2 : STRIP_BYTES;
  let heapBytes = 0;

  function check(start: number, byteLength: number): void {
    if (start + byteLength > heapBytes) heapBytes = memory.buffer.byteLength;
    if (start < 0 || byteLength < 0 || start + byteLength > heapBytes) {
      throw new RangeError(`the panel was given ${byteLength} bytes at ${start}, outside the heap`);
    }
  }

  return (
    rows,
    rowStride,
    rowCount,
    strips,
    columnCount,
    depth,
    sums,
    stripStride,
    sumRowStride,
    accumulate,
    bias,
    activation,
    upcoming,
  ) => {
    if (rowCount <= 0 || columnCount <= 0) return;
    const stripCount = ceilDiv(columnCount, stripWidth(type));
    check(rows >>> 0, depth * bytes);
    check((rows >>> 0) + (rowCount - 1) * rowStride * bytes, depth * bytes);
    check(strips >>> 0, depth * stripCount * lineBytes);
    const lastLine = (stripCount - 1) * (stripStride >>> 0) + (rowCount - 1) * (sumRowStride >>> 0);
    check(sums >>> 0, lastLine * bytes + STRIP_BYTES);
    check(bias >>> 0, stripCount * STRIP_BYTES);
    multiply(
      rows,
      rowStride,
      rowCount,
      strips,
      columnCount,
      depth,
      sums,
      stripStride,
      sumRowStride,
      accumulate,
      bias,
      activation,
      upcoming,
    );
  };
}
