import { fullName } from "#host/checkpoint/model-name";
import { withoutHubAddress } from "../checkpoint/hub/name.js";
import { checkInteger, checkOptions } from "../core/checks.js";
import type { Precision } from "../core/dtype.js";
import { invalidArgument, OssicleError } from "../core/errors.js";
import type { Device } from "../core/storage.js";
import { checkTaskContext, type TaskContext } from "../core/task-context.js";
import { Vocabulary } from "../ctc/vocabulary.js";
import { callEngine, runInEngine } from "../engine/client.js";
import type { LoadSettings, ModelInfo, ModelKey, ModelTraits, NamedModel } from "../engine/protocol.js";
import { type ModelKind, needsCtc } from "../models/architectures.js";
import { DEFAULT_CTC_MODEL } from "../models/defaults.js";
import type { Tensor } from "../tensor/tensor.js";
import { type LoadOptions, parseTaskOptions } from "./options.js";
import { openRecording } from "./recording.js";

/** A loaded model, a name on the Hugging Face hub, or a folder. */
export type ModelSource = Model | string | URL;

/**
 * A handle on a model in the engine. It is made by `loadModel`.
 *
 * @example
 * (await loadModel()).frameSeconds; // 0.02
 */
export class Model implements Disposable {
  /** Only a CTC model has `logits` and a `vocabulary`, and can align. */
  readonly kind: ModelKind;
  /** The rate that `logits` takes. */
  readonly sampleRate: number;
  /** The time from one frame of logits to the next. */
  readonly frameSeconds: number;
  /** Where it runs. What it gives is on the CPU either way. */
  readonly device: Device;
  /** How it holds its weights. */
  readonly precision: Precision;
  /** The hub name or folder that it was loaded from. */
  readonly name: string;
  /** @internal */
  readonly traits: ModelTraits;
  private readonly classes: Vocabulary | undefined;
  private key: number | undefined;
  /** How many running tasks use this model. */
  private refCount = 0;
  private isDisposed = false;

  /** @internal */
  constructor(
    { name, device, precision }: NamedModel,
    { key, kind, sampleRate, frameSeconds, vocabulary, traits }: ModelInfo,
  ) {
    this.name = name;
    this.device = device;
    this.precision = precision;
    this.key = key;
    this.sampleRate = sampleRate;
    this.frameSeconds = frameSeconds;
    this.kind = kind;
    this.traits = traits;
    if (!vocabulary) return;
    const { tokens, ...options } = vocabulary;
    this.classes = Vocabulary.from(tokens, options);
  }

  /**
   * What a CTC model's classes mean.
   *
   * @example
   * (await loadModel()).vocabulary.size; // 32
   */
  get vocabulary(): Vocabulary {
    if (this.classes) return this.classes;
    throw needsCtc("vocabulary");
  }

  /**
   * Mono samples at `sampleRate` to a tensor `[1, frames, classes]`, which the caller then owns. More than 35 seconds
   * go through in overlapping windows.
   *
   * @example
   * const model = await loadModel();
   * (await model.logits(new Float32Array(16_000))).shape; // [1, 49, 32]
   */
  logits(samples: Float32Array, { signal }: Pick<TaskContext, "signal"> = {}): Promise<Tensor> {
    return this.frames(samples, undefined, signal);
  }

  /**
   * As `logits`, but the hidden states `[1, frames, width]` after `layer` of the transformer's layers.
   *
   * @example
   * const model = await loadModel();
   * (await model.features(new Float32Array(16_000), { layer: 6 })).shape; // [1, 49, 768]
   */
  async features(samples: Float32Array, options: { layer: number; signal?: AbortSignal }): Promise<Tensor> {
    checkOptions("features", options, ["layer", "signal"]);
    checkInteger("features: the layer", options.layer, 0);
    return await this.frames(samples, options.layer, options.signal);
  }

  /**
   * Frees the weights, once the tasks that are using them have ended.
   *
   * @example
   * (await loadModel()).dispose();
   */
  dispose(): void {
    this.isDisposed = true;
    const { key } = this;
    if (key === undefined || this.refCount > 0) return;
    this.key = undefined;
    // An engine that has stopped has freed them already.
    callEngine((engine) => engine.unload(key)).catch(() => {});
  }

  /** @hidden */
  [Symbol.dispose](): void {
    this.dispose();
  }

  private async frames(
    samples: Float32Array,
    layer: number | undefined,
    signal: AbortSignal | undefined,
  ): Promise<Tensor> {
    checkTaskContext({ signal });
    using model = this.retain();
    using recording = await openRecording({ samples, sampleRate: this.sampleRate }, { signal });
    const { values, width } = await recording.run((engine, jobInfo, input) =>
      engine.frames(jobInfo, model.key, input, layer),
    );
    // On demand, so that a page which only runs tasks does not download the tensor runtime a second time.
    const { tensor } = await import("../tensor/create.js");
    return tensor(values, { shape: [1, values.length / width, width] });
  }

  /** @internal */
  retain(): ModelRef {
    if (this.isDisposed) throw new OssicleError("DISPOSED", `The model ${this.name} was disposed. Load it again.`);
    this.refCount++;
    const release = (): void => {
      this.refCount--;
      if (this.isDisposed) this.dispose();
    };
    return { key: this.key as number, name: this.name, [Symbol.dispose]: release };
  }
}

/** A counted reference, which keeps a loaded model in the engine until it is disposed of. */
export interface ModelRef extends Disposable {
  readonly key: ModelKey;
  readonly name: string;
}

/** A loaded model must already have the device and precision that are asked for. */
export function useModel(source: ModelSource, settings: Partial<LoadSettings>): ModelRef {
  if (!(source instanceof Model)) {
    const name = nameOf(source);
    return { key: { name, ...loadSettingsOf(settings) }, name, [Symbol.dispose]() {} };
  }
  const mismatch = (["device", "precision"] as const).find(
    (option) => (settings[option] ?? source[option]) !== source[option],
  );
  if (!mismatch) return source.retain();
  throw new OssicleError(
    mismatch === "device" ? "DEVICE_MISMATCH" : "INVALID_ARGUMENT",
    `The model ${source.name} was loaded with ${mismatch} "${source[mismatch]}". Give loadModel { ${mismatch}: "${settings[mismatch]}" }.`,
  );
}

/** What is asked for, or else that of a loaded model, or else the default. */
export function loadSettingsOf({
  device,
  precision,
  model,
}: Partial<LoadSettings> & { model?: ModelSource }): LoadSettings {
  const loaded = model instanceof Model ? model : undefined;
  return { device: device ?? loaded?.device ?? "cpu", precision: precision ?? loaded?.precision ?? "auto" };
}

/**
 * Loads a model from the Hugging Face hub, through its cache, or from a folder. The default is
 * facebook/wav2vec2-base-960h.
 *
 * @example
 * const model = await loadModel("facebook/wav2vec2-base-960h");
 * const transcript = await transcribe("talk.mp3", { model });
 * model.dispose();
 */
export async function loadModel(source: string | URL = DEFAULT_CTC_MODEL, options: LoadOptions = {}): Promise<Model> {
  parseTaskOptions("loadModel", options, {});
  const { signal, onProgress } = options;
  const named = { name: nameOf(source), ...loadSettingsOf(options) };

  let loading: Promise<Model> | undefined;
  try {
    return await runInEngine({ signal, callbacks: { onProgress } }, (engine, jobInfo) => {
      loading = engine.load(jobInfo, named).then((info) => new Model(named, info));
      return loading;
    });
  } catch (error) {
    // A cancellation can come too late to stop the loading.
    loading?.then(
      (model) => model.dispose(),
      () => {},
    );
    throw error;
  }
}

export function nameOf(source: string | URL): string {
  if (source instanceof URL || (typeof source === "string" && source !== ""))
    return fullName(withoutHubAddress(String(source)));
  throw invalidArgument("The model", "a hub name, a folder, or what loadModel gave", source);
}
