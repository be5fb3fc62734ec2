import { OssicleError } from "../core/errors.js";
import { type Cost, profileClock, recordCost } from "../core/profile.js";
import { byteLengthOf, type Device, type Spec } from "../core/storage.js";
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
  for (const input of inputs) if (input.storage.device !== device) checkDevices(nameOf(op, attrs), inputs, device);
  const specs = op.infer(inputs, attrs);
  if (!run) throw noGpuKernel(nameOf(op, attrs));

  const start = profileClock();
  const outputs: View[] = [];
  try {
    for (const spec of specs) outputs.push(allocate(spec));
    if (outputs.some((output) => output.storage.byteLength > 0)) run(inputs, outputs, attrs);
    if (start !== undefined) recordCost(start, costOf(op, inputs, specs, attrs));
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
  const places = views.map(({ storage }) => storage.device.toUpperCase()).join(", ");
  const problem = `needs all its tensors on the ${device.toUpperCase()}, but got ${places}. Move them with toGpu() or toCpu()`;
  throw new OssicleError("DEVICE_MISMATCH", `${operation}: ${problem}.`);
}

/** For what works on plain arrays, and so cannot run on the GPU. */
export function checkOnCpu(operation: string, ...views: readonly View[]): void {
  if (views.some(({ storage }) => storage.device !== "cpu")) throw noGpuKernel(operation);
}

function costOf<Attrs>(op: Op<Attrs>, inputs: readonly (View & Spec)[], outputs: readonly Spec[], attrs: Attrs): Cost {
  const { detail = "", flops = 0 } = op.arithmetic?.(inputs, outputs) ?? {};
  const bytes = bytesRead(inputs) + outputs.reduce((total, output) => total + byteLengthOf(output), 0);
  return { operation: `${nameOf(op, attrs)} ${detail}`.trim(), flops, bytes };
}

/** A view that repeats elements reads no more than its storage holds. */
export function bytesRead(inputs: readonly (View & Spec)[]): number {
  return inputs.reduce((total, input) => total + Math.min(byteLengthOf(input), input.storage.heldBytes), 0);
}

/** An operation that serves several methods finds the caller's name in its attributes. */
function nameOf<Attrs>(op: Op<Attrs>, attrs: Attrs): string {
  const { name, formula }: { name?: string; formula?: { name: string } } = Object(attrs);
  return name ?? formula?.name ?? op.name;
}

function noGpuKernel(operation: string): OssicleError {
  return new OssicleError(
    "DEVICE_MISMATCH",
    `${operation} has no GPU kernel. Move its inputs with \`await x.toCpu()\`.`,
  );
}
