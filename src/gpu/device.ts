import { requestAdapter } from "#host/gpu/adapter";
import { OssicleError } from "../core/errors.js";

let opening: Promise<string> | undefined;
let device: GPUDevice | undefined;
/** WebGPU reports a fault some time after the call that caused it. Results read after that cannot be trusted. */
let fault: string | undefined;

/**
 * Opens the GPU, once, and gives its name. After this, `toGpu` and operations on the GPU are synchronous.
 *
 * @example
 * await initGpu();
 * await ones([2], { device: "gpu" }).read(); // [1, 1]
 */
export function initGpu(): Promise<string> {
  opening ??= open();
  return opening;
}

/** @internal Its type would require WebGPU's of every user. */
export function gpu(): GPUDevice {
  if (fault) throw new OssicleError("GPU_UNAVAILABLE", `The GPU failed: ${fault}`);
  if (!device) throw new OssicleError("GPU_UNAVAILABLE", "The GPU is not open yet. Call `await initGpu()` first.");
  return device;
}

async function open(): Promise<string> {
  const adapter = await requestAdapter();
  if (!adapter) throw new OssicleError("GPU_UNAVAILABLE", "No WebGPU adapter was found. Check the graphics driver.");
  const { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage } = adapter.limits;
  device = await adapter.requestDevice({
    requiredLimits: { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage },
  });
  device.addEventListener("uncapturederror", ({ error }) => {
    fault ??= error.message;
  });
  const { vendor, device: model, description } = adapter.info;
  return [vendor, model, description].filter(Boolean).join(" ");
}
