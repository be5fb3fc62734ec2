import type { PanelFunction, PanelType } from "./contract.js";

export const describePanel = (): string => "WebAssembly SIMD (a browser runs no native code)";

export const hasNativePanel = (_type: PanelType): boolean => false;

export const nativePanel = (_type: PanelType, _memory: WebAssembly.Memory): PanelFunction | undefined => undefined;
