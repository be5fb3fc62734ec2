import { holdExit } from "#host/engine/thread";
import { drainGpu, type Gpu, gpu, initGpu } from "../gpu/device.js";

/** `initGpu` for the engine. */
export async function openGpu(): Promise<Gpu> {
  holdExit(drainGpu);
  await initGpu();
  return gpu();
}
