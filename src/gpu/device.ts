import { closeOnExit, requestAdapter } from "#host/gpu/adapter";
import { messageOf, OssicleError } from "../core/errors.js";
import { Faults } from "./faults.js";
import { IndexCheck } from "./index-check.js";
import { BufferPool } from "./pool.js";
import { Queue } from "./queue.js";

/** An open device, with all that is lost when it fails. @internal */
export class Gpu {
  readonly faults: Faults;
  readonly queue: Queue;
  readonly pool: BufferPool;
  readonly indexCheck: IndexCheck;
  readonly pipelines = new Map<string, GPUComputePipeline>();

  constructor(
    readonly device: GPUDevice,
    readonly name: string,
  ) {
    device.lost.then(closeOnExit(device));
    this.faults = new Faults(device);
    this.queue = new Queue(device);
    this.pool = new BufferPool(device, this.queue);
    this.indexCheck = new IndexCheck(this.pool.take(IndexCheck.BYTES), this.queue);
  }
}

let current: Gpu | undefined;
let opening: Promise<Gpu> | undefined;

/**
 * Opens the GPU and gives its name. After this, `toGpu` and operations on the GPU are synchronous. It opens it anew
 * only if it has failed.
 *
 * @example
 * await initGpu();
 * await ones([2], { device: "gpu" }).read(); // [1, 1]
 */
export async function initGpu(): Promise<string> {
  if (!current || current.faults.hasFailed) {
    opening ??= open().finally(() => {
      opening = undefined;
    });
    current = await opening;
  }
  return current.name;
}

/** @internal Its type would require WebGPU's of every user. */
export function gpu(): Gpu {
  if (!current) throw new OssicleError("GPU_UNAVAILABLE", "The GPU is not open yet. Call `await initGpu()` first.");
  current.faults.check();
  return current;
}

export async function drainGpu(): Promise<void> {
  await opening?.catch(() => {});
  await current?.faults.drain();
}

/** The name of the GPU that `initGpu` would open. */
export async function findGpu(): Promise<string> {
  return nameOf(await findAdapter());
}

async function open(): Promise<Gpu> {
  const adapter = await findAdapter();
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  try {
    const device = await adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
    return new Gpu(device, nameOf(adapter));
  } catch (cause) {
    throw new OssicleError("GPU_UNAVAILABLE", `The GPU would not open: ${messageOf(cause)}`, { cause });
  }
}

async function findAdapter(): Promise<GPUAdapter> {
  const adapter = await requestAdapter();
  if (adapter) return adapter;
  throw new OssicleError("GPU_UNAVAILABLE", "No WebGPU adapter was found. Check the graphics driver, or use the CPU.");
}

function nameOf({ info: { vendor, device, description } }: GPUAdapter): string {
  return [vendor, device, description].filter(Boolean).join(" ");
}
