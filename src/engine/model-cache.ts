import { openRepository } from "#host/checkpoint/open-repository";
import { deferExit } from "#host/engine/thread";
import type { Repository } from "../checkpoint/repository.js";
import { sum } from "../core/arrays.js";
import { type ErrorCode, OssicleError } from "../core/errors.js";
import { type TaskContext, throwIfCancelled, untilCancelled } from "../core/task-context.js";
import { heap } from "../cpu/heap.js";
import { type NgramData, NgramModel } from "../ctc/beam/ngram.js";
import { drainGpu, type Gpu, gpu, initGpu } from "../gpu/device.js";
import { type LoadedModel, loadSpeechModel } from "../models/load.js";
import type { ModelKey, NamedModel } from "./protocol.js";

const ACCESS_ERRORS: readonly ErrorCode[] = ["FILE_NOT_FOUND", "FILE_ACCESS", "INVALID_ARGUMENT"];
/** Some servers give a file a new date at each request. */
const MAX_ATTEMPTS = 3;
/** The rest is for activations and scratch buffers. */
const BUDGET_SHARE_OF_HEAP = 0.5;

/** A model stays in memory until all its leases are disposed of. */
export interface Lease extends Disposable {
  readonly model: LoadedModel;
}

interface Entry {
  readonly id: string;
  readonly repository: Repository;
  /** The device that it was loaded on, which may since have been lost. */
  readonly gpu: Gpu | undefined;
  readonly loading: Promise<LoadedModel>;
  model?: LoadedModel;
  bytes: number;
  leases: number;
  /** Whether it stays cached with no lease, because a task has asked for it by name. */
  staysCached: boolean;
}

/** An LRU cache of loaded models, keyed by their files and not by name. An entry is dropped when its files change. */
export class ModelCache {
  /** The least recently used first. An entry that has been replaced lives on only in its leases. */
  private readonly entries = new Map<string, Entry>();
  /** Models from `loadModel`, by their key. */
  private readonly handles = new Map<number, Entry>();
  private lastLanguageModel: NgramModel | undefined;

  /** Loading a model evicts idle ones until all fit `budget` bytes. */
  constructor(private readonly budget = (): number => heap().capacity * BUDGET_SHARE_OF_HEAP) {}

  async load(key: number, named: NamedModel, context: TaskContext): Promise<LoadedModel> {
    const entry = await this.acquire(named, context);
    this.handles.set(key, entry);
    return entry.loading;
  }

  unload(key: number): void {
    const entry = this.handles.get(key);
    this.handles.delete(key);
    if (entry) this.release(entry);
  }

  async lease(key: ModelKey, context: TaskContext): Promise<Lease> {
    const entry = typeof key === "number" ? this.acquireHandle(key) : await this.acquire(key, context);
    entry.staysCached ||= typeof key !== "number";
    return { model: await entry.loading, [Symbol.dispose]: () => this.release(entry) };
  }

  /** Evicts idle models until the rest take at most `bytes`. */
  shrinkTo(bytes: number): void {
    for (const entry of this.entries.values()) {
      if (sum(Array.from(this.entries.values(), (each) => each.bytes)) <= bytes) return;
      if (entry.leases === 0) this.drop(entry);
    }
  }

  /** Indexing its words takes a while, so the last one is kept for the next recording. */
  languageModel(data: NgramData): NgramModel {
    if (this.lastLanguageModel?.data.id !== data.id) this.lastLanguageModel = new NgramModel(data);
    return this.lastLanguageModel;
  }

  private acquireHandle(key: number): Entry {
    const entry = this.handles.get(key);
    if (!entry || entry.gpu?.faults.hasFailed)
      throw new OssicleError("DISPOSED", "This model is no longer in memory. Load it again.");
    entry.leases++;
    return entry;
  }

  private async acquire(named: NamedModel, context: TaskContext): Promise<Entry> {
    try {
      for (let attempt = 1; ; attempt++) {
        throwIfCancelled(context.signal);
        const entry = await this.tryAcquiring(named, context, attempt < MAX_ATTEMPTS);
        if (entry) return entry;
      }
    } catch (error) {
      // A separate code, so that a run over many files does not blame the current file.
      if (!(error instanceof OssicleError && ACCESS_ERRORS.includes(error.code))) throw error;
      throw new OssicleError("MODEL_ACCESS", error.message);
    }
  }

  /** `undefined` if the model was stale, or if another task failed to load it, perhaps by being cancelled. */
  private async tryAcquiring(named: NamedModel, context: TaskContext, mayRetry: boolean): Promise<Entry | undefined> {
    // A missing GPU is reported before a model is downloaded.
    const gpu = named.device === "gpu" ? await openGpu() : undefined;
    const repository = await openRepository(named.name, context);
    const id = `${named.device} ${named.precision} ${await repository.identify()}`;
    const entry = this.entries.get(id) ?? this.startLoading({ id, repository, gpu }, named, context);
    this.entries.delete(id);
    this.entries.set(id, entry);
    entry.leases++;
    const isOwn = entry.repository === repository;
    try {
      await (isOwn ? entry.loading : untilCancelled(entry.loading, context.signal));
      // A fresh load is checked too, since its files may have changed while they were read.
      if (entry.gpu === gpu && !(mayRetry && (await entry.repository.hasChanged()))) return entry;
      this.drop(entry);
    } catch (error) {
      if (isOwn) {
        this.drop(entry);
        throw error;
      }
    }
    this.release(entry);
    return undefined;
  }

  private startLoading(
    source: Pick<Entry, "id" | "repository" | "gpu">,
    { device, precision }: NamedModel,
    { signal }: TaskContext,
  ): Entry {
    const onSize = (bytes: number): void => {
      entry.bytes = bytes;
      this.shrinkTo(this.budget());
    };
    const loading = loadSpeechModel(source.repository, { signal, device, precision, onSize }).then((model) => {
      entry.model = model;
      return model;
    });
    const entry: Entry = { ...source, loading, bytes: 0, leases: 0, staysCached: false };
    return entry;
  }

  private release(entry: Entry): void {
    if (--entry.leases === 0 && !(entry.staysCached && this.entries.get(entry.id) === entry)) this.drop(entry);
  }

  private drop(entry: Entry): void {
    if (this.entries.get(entry.id) === entry) this.entries.delete(entry.id);
    if (entry.leases === 0) entry.model?.dispose();
  }
}

/** `initGpu` for the engine. */
export async function openGpu(): Promise<Gpu> {
  deferExit(drainGpu);
  await initGpu();
  return gpu();
}
