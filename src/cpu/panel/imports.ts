import { nativePanel } from "#host/cpu/panel/native";
import { PANEL_TYPES, type PanelFunction } from "./contract.js";
import { simdPanel } from "./simd.js";

/** The panels that one thread's kernels import. */
export function panelImports(memory: WebAssembly.Memory): Record<string, PanelFunction> {
  return Object.fromEntries(
    PANEL_TYPES.map((type) => [
      `${type}Panel`,
      onFirstCall(() => nativePanel(type, memory) ?? simdPanel(type, memory)),
    ]),
  );
}

function onFirstCall(create: () => PanelFunction): PanelFunction {
  let created: PanelFunction | undefined;
  return (...operands) => {
    created ??= create();
    created(...operands);
  };
}
