import { ceilDiv } from "../core/shape.js";
import type { View } from "../core/view.js";
import { gpu } from "./device.js";
import { bufferOf, createBuffer } from "./storage.js";

export const WORKGROUP_SIZE = 256;

/** An invocation's number, in a shader that names its `global_invocation_id` "id" and its `num_workgroups` "groups". */
export const ELEMENT_INDEX = `id.y * groups.x * ${WORKGROUP_SIZE}u + id.x`;

const pipelines = new Map<string, GPUComputePipeline>();

/** Queues at least `count` invocations of a shader, with `parameters` at binding 0 and the views' storage after it. */
export function dispatch(
  key: string,
  shader: () => string,
  parameters: Int32Array<ArrayBuffer>,
  views: readonly View[],
  count: number,
): void {
  const device = gpu();
  const pipeline = pipelines.get(key) ?? compile(key, shader());
  const parameterBuffer = createBuffer(parameters.byteLength);
  device.queue.writeBuffer(parameterBuffer, 0, parameters);
  const entries = [parameterBuffer, ...views.map(bufferOf)].map((buffer, binding) => ({
    binding,
    resource: { buffer },
  }));

  const workgroups = ceilDiv(count, WORKGROUP_SIZE);
  const rows = ceilDiv(workgroups, device.limits.maxComputeWorkgroupsPerDimension);
  const commands = device.createCommandEncoder();
  const pass = commands.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(ceilDiv(workgroups, rows), rows);
  pass.end();
  device.queue.submit([commands.finish()]);
  parameterBuffer.destroy();
}

function compile(key: string, code: string): GPUComputePipeline {
  const module = gpu().createShaderModule({ code });
  const pipeline = gpu().createComputePipeline({ layout: "auto", compute: { module } });
  pipelines.set(key, pipeline);
  return pipeline;
}
