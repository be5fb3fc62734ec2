import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { LayerNorm } from "../../nn/norm/layer-norm.js";
import type { Weights } from "../../nn/weights.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Config } from "./config.js";
import { FeatureEncoder } from "./feature-encoder.js";
import { Transformer } from "./transformer.js";

class FeatureProjection extends Module {
  readonly layerNorm: LayerNorm | undefined;
  readonly projection: Linear;

  constructor(config: Config, weights: Weights) {
    super();
    const channels = config.conv_dim[config.conv_dim.length - 1];
    if (config.model_type === "wav2vec2" || config.feat_proj_layer_norm) {
      this.layerNorm = new LayerNorm(channels, { eps: config.layer_norm_eps, weights: weights.part("layer_norm") });
    }
    this.projection = new Linear(channels, config.hidden_size, { weights: weights.part("projection") });
  }

  /** `[batch, frames, channels]` to `[batch, frames, width]`. */
  forward(features: Tensor): Tensor {
    return this.projection.call(this.layerNorm?.call(features) ?? features);
  }
}

/** wav2vec 2.0 or HuBERT, which differ only in how they were pre-trained, with a CTC head. */
export class Wav2Vec2 extends Module {
  readonly features: FeatureEncoder;
  readonly projection: FeatureProjection;
  readonly transformer: Transformer;
  readonly head: Linear;

  constructor(config: Config, weights: Weights) {
    super();
    const encoder = weights.part(config.model_type);
    this.features = new FeatureEncoder(config, encoder.part("feature_extractor"));
    this.projection = new FeatureProjection(config, encoder.part("feature_projection"));
    this.transformer = new Transformer(config, encoder.part("encoder"));
    this.head = new Linear(config.hidden_size, config.vocab_size, { weights: weights.part("lm_head") });
  }

  /**
   * `[samples]` to `[1, frames, classes]`. It takes one clip: the group norm runs over time, so padding a clip into a
   * batch would change its result.
   */
  forward(samples: Tensor): Tensor {
    return this.head.call(this.transformer.call(this.projection.call(this.features.call(samples))));
  }
}
