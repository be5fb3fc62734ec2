import type { MicrokernelFunction, MicrokernelType } from "./contract.js";

export const describeMicrokernel = (): string => "WebAssembly SIMD (a browser runs no native code)";

export const hasNativeMicrokernel = (_type: MicrokernelType): boolean => false;

export const nativeMicrokernel = (
  _type: MicrokernelType,
  _memory: WebAssembly.Memory,
): MicrokernelFunction | undefined => undefined;
