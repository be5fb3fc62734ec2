import { ceilDiv, roundUp } from "../core/shape.js";
import { LIMITS, MAP_FOR_READING, USAGE, WORD_BYTES } from "./constants.js";

/** Enough to amortise the cost of a submission, and few enough that the GPU starts while the rest is recorded. */
const DISPATCHES_PER_BATCH = 64;

interface Batch {
  readonly commands: GPUCommandEncoder;
  readonly pass: GPUComputePassEncoder;
  readonly buffers: Set<GPUBuffer>;
  dispatches: number;
  parameterBytes: number;
}

/** Gathers dispatches into batches, each of which is one pass and one submission. Work runs in the order it came. */
export class Queue {
  private batch: Batch | undefined;
  /** The uniforms of a batch's kernels, which are uploaded together. */
  private readonly parameters = new Int32Array(LIMITS.uniformBytes / WORD_BYTES);
  private readonly parameterBuffer: GPUBuffer;

  constructor(private readonly device: GPUDevice) {
    this.parameterBuffer = device.createBuffer({ size: LIMITS.uniformBytes, usage: USAGE.uniform | USAGE.copyTo });
  }

  /** `parameters` go to binding 0, and the buffers after it. Workgroups past one axis's limit fill a second. */
  dispatch(pipeline: GPUComputePipeline, parameters: number[], buffers: GPUBuffer[], workgroups: number): void {
    const size = roundUp(parameters.length * WORD_BYTES, LIMITS.uniformAlignment);
    if (this.batch && this.batch.parameterBytes + size > LIMITS.uniformBytes) this.submit();
    this.batch ??= this.startBatch();
    const { batch } = this;
    this.parameters.set(parameters, batch.parameterBytes / WORD_BYTES);
    const entries = [
      { buffer: this.parameterBuffer, offset: batch.parameterBytes, size },
      ...buffers.map((buffer) => ({ buffer })),
    ].map((resource, binding) => ({ binding, resource }));

    const rows = ceilDiv(workgroups, LIMITS.workgroupsPerAxis);
    batch.pass.setPipeline(pipeline);
    batch.pass.setBindGroup(0, this.device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    batch.pass.dispatchWorkgroups(ceilDiv(workgroups, rows), rows);
    for (const buffer of buffers) batch.buffers.add(buffer);
    batch.parameterBytes += size;
    if (++batch.dispatches === DISPATCHES_PER_BATCH) this.submit();
  }

  write(buffer: GPUBuffer, bytes: Uint8Array): void {
    this.submitUsesOf(buffer);
    // Writes are of whole words, and Dawn cannot read from shared memory.
    const words = new Uint8Array(roundUp(bytes.length, WORD_BYTES));
    words.set(bytes);
    this.device.queue.writeBuffer(buffer, 0, words);
  }

  /** The bytes as they are after the work so far. They are copied at once, so the buffer may then be used again. */
  async read(buffer: GPUBuffer, offset: number, length: number): Promise<Uint8Array<ArrayBuffer>> {
    this.submit();
    const misalignment = offset % WORD_BYTES;
    const size = roundUp(misalignment + length, WORD_BYTES);
    const staging = this.device.createBuffer({ size, usage: USAGE.mapRead | USAGE.copyTo });
    const commands = this.device.createCommandEncoder();
    commands.copyBufferToBuffer(buffer, offset - misalignment, staging, 0, size);
    this.device.queue.submit([commands.finish()]);
    try {
      await staging.mapAsync(MAP_FOR_READING);
      return new Uint8Array(staging.getMappedRange().slice(misalignment, misalignment + length));
    } finally {
      staging.destroy();
    }
  }

  /** Writing to a buffer and destroying it take effect at once, ahead of an open batch. */
  submitUsesOf(buffer: GPUBuffer): void {
    if (this.batch?.buffers.has(buffer)) this.submit();
  }

  private startBatch(): Batch {
    const commands = this.device.createCommandEncoder();
    return { commands, pass: commands.beginComputePass(), buffers: new Set(), dispatches: 0, parameterBytes: 0 };
  }

  private submit(): void {
    if (!this.batch) return;
    const { commands, pass, parameterBytes } = this.batch;
    this.batch = undefined;
    pass.end();
    this.device.queue.writeBuffer(this.parameterBuffer, 0, this.parameters.buffer, 0, parameterBytes);
    this.device.queue.submit([commands.finish()]);
  }
}
