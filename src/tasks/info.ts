import { cacheFolder } from "#host/checkpoint/hub/settings";
import { whyNoSharing } from "#host/core/shared-memory";
import { describeMicrokernel } from "#host/cpu/microkernel/native";
import type { MemoryUse } from "../core/storage.js";
import { threadCount } from "../cpu/thread-count.js";
import { callEngine } from "../engine/client.js";
import { findGpu } from "../gpu/device.js";

/** What `info` gives. */
export interface Info {
  /** Which matrix kernel runs, and why if it is not the native one. */
  kernels: string;
  threads: number;
  /** On a page that cannot have more than one thread: why, and what to do. */
  whyOneThread?: string;
  /** The adapter's name, or "none." and why. */
  gpu: string;
  /** Where downloaded models are kept. In a browser, the name of their `Cache`. */
  cacheFolder: string;
}

/**
 * How Ossicle runs on this machine.
 *
 * @example
 * const { kernels, threads } = await info();
 */
export async function info(): Promise<Info> {
  const gpu = await findGpu().catch((error: Error) => `none. ${error.message}`);
  const whyOneThread = whyNoSharing();
  return {
    kernels: describeMicrokernel(),
    threads: threadCount(),
    ...(whyOneThread && { whyOneThread }),
    gpu,
    cacheFolder: cacheFolder(),
  };
}

/**
 * The bytes held by the engine, where models and tasks live. `memory()` counts the caller's own tensors.
 *
 * @example
 * const { liveBytes } = await engineMemory();
 */
export function engineMemory(): Promise<MemoryUse> {
  return callEngine((engine) => engine.memory());
}
