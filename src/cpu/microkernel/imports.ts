import { nativeMicrokernel } from "#host/cpu/microkernel/native";
import { MICROKERNEL_TYPES, type MicrokernelFunction } from "./contract.js";
import { wasmMicrokernel } from "./wasm.js";

/** The microkernels that one thread's kernels import. */
export function microkernelImports(memory: WebAssembly.Memory): Record<string, MicrokernelFunction> {
  return Object.fromEntries(
    MICROKERNEL_TYPES.map((type) => [
      `${type}Microkernel`,
      onFirstCall(() => nativeMicrokernel(type, memory) ?? wasmMicrokernel(type, memory)),
    ]),
  );
}

function onFirstCall(create: () => MicrokernelFunction): MicrokernelFunction {
  let created: MicrokernelFunction | undefined;
  return (...operands) => {
    created ??= create();
    created(...operands);
  };
}
