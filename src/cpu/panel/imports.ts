import { loadAddon } from "#host/cpu/panel/addon";
import { DTYPES, type FloatType } from "../../core/dtype.js";
import { ceilDiv } from "../../core/shape.js";
import { type PanelFunction, STRIP_BYTES, stripWidth } from "./contract.js";
import { simdPanel } from "./simd.js";

/** Which panel runs here, in words. */
export function describePanel(): string {
  const addon = loadAddon();
  return "whyNot" in addon ? `WebAssembly SIMD (${addon.whyNot})` : `native ${addon.instructionSet}`;
}

/** The panels that one thread's kernels import. */
export function panelImports(memory: WebAssembly.Memory): Record<`${FloatType}Panel`, PanelFunction> {
  const panelFor = (type: FloatType): PanelFunction =>
    onFirstCall(() => nativePanel(type, memory) ?? simdPanel(type, memory));
  return { float32Panel: panelFor("float32"), float64Panel: panelFor("float64") };
}

function onFirstCall(create: () => PanelFunction): PanelFunction {
  let created: PanelFunction | undefined;
  return (...operands) => {
    created ??= create();
    created(...operands);
  };
}

/** C has no guard pages to catch a bad address, so every range is checked before it gets there. */
function nativePanel(type: FloatType, memory: WebAssembly.Memory): PanelFunction | undefined {
  const addon = loadAddon();
  if ("whyNot" in addon) return undefined;
  const multiply = addon.bind(new Uint8Array(memory.buffer, 0, 1))[type];
  const { bytes } = DTYPES[type];
  let heapBytes = 0;

  function check(start: number, byteLength: number): void {
    if (start + byteLength > heapBytes) heapBytes = memory.buffer.byteLength;
    if (start < 0 || byteLength < 0 || start + byteLength > heapBytes) {
      throw new RangeError(`the panel was given ${byteLength} bytes at ${start}, outside the heap`);
    }
  }

  return (rows, rowStride, rowCount, strips, columnCount, depth, sums, accumulate) => {
    if (rowCount <= 0 || columnCount <= 0) return;
    const lineBytes = ceilDiv(columnCount, stripWidth(type)) * STRIP_BYTES;
    check(rows >>> 0, depth * bytes);
    check((rows >>> 0) + (rowCount - 1) * rowStride * bytes, depth * bytes);
    check(strips >>> 0, depth * lineBytes);
    check(sums >>> 0, rowCount * lineBytes);
    multiply(rows, rowStride, rowCount, strips, columnCount, depth, sums, accumulate);
  };
}
