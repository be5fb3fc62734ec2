import { messageOf, OssicleError } from "../core/errors.js";

/** Dawn shuts down once its entry point is collected. */
let dawn: GPU | undefined;

export async function requestAdapter(): Promise<GPUAdapter | null> {
  // A variable keeps the compiler from the package's types, which clash with the built-in ones.
  const optionalPackage = "webgpu";
  try {
    dawn ??= (await import(optionalPackage)).create([]) as GPU;
  } catch (cause) {
    const reason = messageOf(cause).split("\n")[0];
    throw new OssicleError("GPU_UNAVAILABLE", `The GPU needs a package: run "npm install webgpu". (${reason})`, {
      cause,
    });
  }
  return dawn.requestAdapter({ powerPreference: "high-performance" });
}

/** A process that ends while the driver is at work crashes. Returns a function that removes the hook. */
export function closeOnExit(device: GPUDevice): () => void {
  const close = (): void => device.destroy();
  process.prependOnceListener("exit", close);
  return () => process.off("exit", close);
}
