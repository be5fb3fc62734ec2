/** Finds and loads the models that a task uses although nobody has named them. */
import { openRepository } from "#host/checkpoint/open-repository";
import { machineBytes } from "#host/tasks/transcribe/host";
import { Unreachable } from "../../checkpoint/repository.js";
import { WEIGHTS_FILE } from "../../checkpoint/weight-files.js";
import { previewResidentBytes } from "../../checkpoint/weight-size.js";
import { OssicleError } from "../../core/errors.js";
import type { Progress, TaskContext } from "../../core/task-context.js";
import { heap, megabytes } from "../../cpu/heap.js";
import type { Lease, ModelCache } from "../../engine/model-cache.js";
import type { LoadSettings } from "../../engine/protocol.js";

/** What a process takes besides a large model's weights. */
const OVERHEAD_BYTES = 900e6;
/** A hub that cannot be reached may take long to say so, and a run over many files would wait for each. */
const UNREACHABLE_MS = 60_000;

let lastUnreachable: { error: Unreachable; until: number } | undefined;

export class DefaultModels {
  constructor(
    private readonly models: ModelCache,
    private readonly settings: LoadSettings,
    private readonly context: TaskContext,
  ) {}

  async isCached(name: string): Promise<boolean> {
    return (await openRepository(name, this.context)).isCached(WEIGHTS_FILE);
  }

  /** Why a model cannot be used here, if it cannot: it is not cached and cannot be downloaded, or it is too large. */
  async obstacleTo(name: string): Promise<OssicleError | undefined> {
    const { device, precision } = this.settings;
    if (lastUnreachable && Date.now() < lastUnreachable.until && !(await this.isCached(name)))
      return lastUnreachable.error;
    try {
      const needed = await previewResidentBytes(await openRepository(name, this.context), precision);
      const available = Math.max(Math.min(heap().capacity, machineBytes()) - OVERHEAD_BYTES, OVERHEAD_BYTES / 2);
      if (device === "gpu" || needed <= available) return undefined;
      return new OssicleError(
        "OUT_OF_MEMORY",
        `${name} needs ${megabytes(needed + OVERHEAD_BYTES)} of memory in ${precision}.`,
      );
    } catch (error) {
      if (error instanceof Unreachable) lastUnreachable = { error, until: Date.now() + UNREACHABLE_MS };
      if (error instanceof OssicleError && ["NETWORK", "MODEL_NOT_FOUND"].includes(error.code)) return error;
      throw error;
    }
  }

  /** The first that can be used, if any can, and why the very first cannot. */
  async firstUsable(names: readonly string[]): Promise<{ name?: string; obstacle?: OssicleError }> {
    let obstacle: OssicleError | undefined;
    for (const name of names) {
      const own = await this.obstacleTo(name);
      if (!own) return { name, obstacle };
      obstacle ??= own;
    }
    return { obstacle };
  }

  /** If that takes a download, a notice first gives its size and then `purpose`. */
  lease(name: string, purpose: string): Promise<Lease> {
    let isAnnounced = false;
    const onProgress = (progress: Progress): void => {
      const isFirst = !isAnnounced && progress.file === WEIGHTS_FILE && progress.total !== undefined;
      isAnnounced ||= isFirst;
      if (isFirst) this.notify(`Downloading ${name} (${megabytes(progress.total as number)}) ${purpose}`);
      this.context.onProgress?.(progress);
    };
    return this.models.lease({ name, ...this.settings }, { signal: this.context.signal, onProgress });
  }

  notify(notice: string): void {
    this.context.onProgress?.({ stage: "download", done: 0, notice });
  }
}
