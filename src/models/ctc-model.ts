import type { Precision } from "../core/precision.js";
import type { Device } from "../core/storage.js";
import type { Vocabulary } from "../ctc/vocabulary.js";
import type { Tensor } from "../tensor/tensor.js";

/** What tasks need of a model that scores each frame of a waveform. */
export interface CtcModel {
  readonly kind: "ctc";
  /** Where its weights are, and the tensors that it gives. */
  readonly device: Device;
  readonly precision: Precision;
  readonly vocabulary: Vocabulary;
  readonly sampleRate: number;
  /** Frame `t` is made from the `span` samples that start at `t * hop`. */
  readonly hop: number;
  readonly span: number;
  /** At least `span` samples to `[1, frames, classes]`. */
  logits(samples: Float32Array): Tensor;
  readonly width: number;
  readonly layerCount: number;
  /** The same to `[1, frames, width]`, after this many of its transformer's layers. */
  features(samples: Float32Array, layers: number): Tensor;
  dispose(): void;
}
