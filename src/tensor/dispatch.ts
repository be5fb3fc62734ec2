import { OssicleError } from "../core/errors.js";
import type { Spec } from "../core/storage.js";
import type { View } from "../core/view.js";
import { allocateOnCpu, releaseTemporaries } from "../cpu/storage.js";
import { allocateOnGpu } from "../gpu/storage.js";
import type { Op } from "../ops/op.js";

/** Checks devices and shapes, allocates the outputs and runs the kernel. The caller owns what it returns. */
export function dispatch<Attrs>(op: Op<Attrs>, inputs: readonly (View & Spec)[], attrs: Attrs): View[] {
  const device = inputs[0]?.storage.device ?? "cpu";
  const run = device === "cpu" ? op.cpu : op.gpu;
  const allocate = device === "cpu" ? allocateOnCpu : allocateOnGpu;
  if (inputs.some((input) => input.storage.device !== device)) {
    throw new OssicleError(
      "DEVICE_MISMATCH",
      `${op.name}: got tensors on both the CPU and the GPU. Move them with toGpu() or toCpu().`,
    );
  }
  const specs = op.infer(inputs, attrs);
  if (!run) throw new OssicleError("DEVICE_MISMATCH", `${op.name} has no GPU kernel. Move its inputs with toCpu().`);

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
