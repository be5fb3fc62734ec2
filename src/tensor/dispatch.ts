import { OssicleError } from "../core/errors.js";
import type { Device, Spec } from "../core/storage.js";
import { releaseTemporaries } from "../core/temporaries.js";
import type { View } from "../core/view.js";
import { allocateOnCpu } from "../cpu/storage.js";
import { allocateOnGpu } from "../gpu/storage.js";
import type { Op } from "../ops/op.js";

/** Checks devices and shapes, allocates the outputs and runs the kernel. The caller owns what it returns. */
export function dispatch<Attrs>(
  op: Op<Attrs>,
  inputs: readonly (View & Spec)[],
  attrs: Attrs,
  device: Device = inputs[0]?.storage.device ?? "cpu",
): View[] {
  const run = device === "cpu" ? op.cpu : op.gpu;
  const allocate = device === "cpu" ? allocateOnCpu : allocateOnGpu;
  checkDevices(op.name, inputs, device);
  const specs = op.infer(inputs, attrs);
  if (!run) throw noGpuKernel(op.name);

  const outputs: View[] = [];
  try {
    for (const spec of specs) outputs.push(allocate(spec));
    if (outputs.some((output) => output.storage.byteLength > 0)) run(inputs, outputs, attrs);
    return outputs;
  } catch (error) {
    for (const output of outputs) output.storage.release();
    throw error;
  } finally {
    releaseTemporaries();
  }
}

export function checkDevices(operation: string, views: readonly View[], device: Device): void {
  if (views.every(({ storage }) => storage.device === device)) return;
  const problem = "got tensors on both the CPU and the GPU. Move them with toGpu() or toCpu()";
  throw new OssicleError("DEVICE_MISMATCH", `${operation}: ${problem}.`);
}

/** For what works on plain arrays, and so cannot run on the GPU. */
export function checkOnCpu(operation: string, ...views: readonly View[]): void {
  if (views.some(({ storage }) => storage.device !== "cpu")) throw noGpuKernel(operation);
}

function noGpuKernel(operation: string): OssicleError {
  return new OssicleError(
    "DEVICE_MISMATCH",
    `${operation} has no GPU kernel. Move its inputs with \`await x.toCpu()\`.`,
  );
}
