import { OssicleError } from "../core/errors.js";

export async function requestAdapter(): Promise<GPUAdapter | null> {
  if (navigator.gpu) return navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  const problem = isSecureContext ? "This browser has no WebGPU" : "WebGPU needs a page served over HTTPS";
  throw new OssicleError("GPU_UNAVAILABLE", `${problem}. Use the CPU instead.`);
}

/** A browser closes a page's devices itself. */
export const closeOnExit = (_device: GPUDevice) => (): void => {};
