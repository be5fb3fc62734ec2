import { runToEnd, type Steps } from "../../core/steps.js";
import { Dropout } from "../../nn/dropout.js";
import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { LayerNorm } from "../../nn/norm/layer-norm.js";
import type { Weights } from "../../nn/weights.js";
import { concat } from "../../tensor/combine.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Freezing } from "../trainable.js";
import type { NetworkConfig } from "./config.js";
import { FeatureEncoder } from "./feature-encoder.js";
import { TimeMask } from "./time-mask.js";
import { Transformer } from "./transformer.js";

class FeatureProjection extends Module {
  readonly layerNorm: LayerNorm | undefined;
  readonly projection: Linear;
  readonly dropout: Dropout;

  constructor(config: NetworkConfig, weights: Weights) {
    super();
    const channels = config.conv_dim[config.conv_dim.length - 1];
    if (config.model_type === "wav2vec2" || config.feat_proj_layer_norm) {
      this.layerNorm = new LayerNorm(channels, { eps: config.layer_norm_eps, weights: weights.part("layer_norm") });
    }
    this.projection = new Linear(channels, config.hidden_size, { weights: weights.part("projection") });
    this.dropout = new Dropout(config.feat_proj_dropout, { generator: config.generator });
  }

  /** `[batch, frames, channels]` to `[batch, frames, width]`. */
  forward(features: Tensor): Tensor {
    return this.dropout.call(this.projection.call(this.layerNorm?.call(features) ?? features));
  }
}

/** wav2vec 2.0 or HuBERT, which differ only in how they were pre-trained, with a CTC head. */
export class Wav2Vec2 extends Module {
  readonly features: FeatureEncoder;
  readonly projection: FeatureProjection;
  readonly timeMask: TimeMask;
  readonly transformer: Transformer;
  readonly dropout: Dropout;
  readonly head: Linear;

  constructor(config: NetworkConfig, weights: Weights) {
    super();
    const encoder = weights.part(config.model_type);
    this.features = new FeatureEncoder(config, encoder.part("feature_extractor"));
    this.projection = new FeatureProjection(config, encoder.part("feature_projection"));
    this.timeMask = new TimeMask(config, encoder);
    this.transformer = new Transformer(config, encoder.part("encoder"));
    this.dropout = new Dropout(config.final_dropout, { generator: config.generator });
    this.head = new Linear(config.hidden_size, config.vocab_size, { weights: weights.part("lm_head") });
  }

  /**
   * Clips of `[samples]` to `[1, frames, classes]`, with their frames end to end. They are not padded into a batch: the
   * group norm runs over time, so padding would change a clip's result.
   */
  forward(...clips: Float32Array[]): Tensor {
    return runToEnd(this.steps(clips));
  }

  /** The same, a layer at a time. The caller opens the scope. */
  *steps(clips: readonly Float32Array[]): Steps<Tensor> {
    return this.head.call(this.dropout.call(yield* this.hidden(clips)));
  }

  /** `[1, frames, width]` after `depth` of the transformer's layers, or after all. The caller opens the scope. */
  hidden(clips: readonly Float32Array[], depth?: number): Steps<Tensor> {
    const features = clips.map((clip) => this.features.call(clip));
    const lengths = features.map((each) => each.size(1));
    const masked = this.timeMask.call(this.projection.call(concat(features, 1)), lengths);
    return this.transformer.steps(masked, lengths, depth);
  }

  /** What trains when the lowest transformer layers do not. Freezing any of them freezes all that lies below. */
  trainableParameters({ freezeLayers, trainConvolutions }: Freezing): Tensor[] {
    const encoder = [this.projection, this.timeMask, this.transformer, ...(trainConvolutions ? [this.features] : [])];
    const parts = freezeLayers > 0 ? this.transformer.partsFrom(freezeLayers) : encoder;
    return [...parts, this.head].flatMap((part) => part.parameters());
  }
}
