import { runToEnd, type Steps } from "../../core/steps.js";
import type { KeyValueCache } from "../../nn/attention/key-value-cache.js";
import type { PrepackedKeyValues } from "../../nn/attention/prepacked-attention.js";
import { Conv1d } from "../../nn/conv/conv1d.js";
import { Embedding } from "../../nn/embedding.js";
import { linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { LayerNorm } from "../../nn/norm/layer-norm.js";
import { inSequence, stageByStage } from "../../nn/sequential.js";
import { asPackable, type Weights } from "../../nn/weights.js";
import { eagerly } from "../../tensor/graphed.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Config } from "./config.js";
import { CrossAttention, FeedForward, SelfAttention } from "./layers.js";

export class Encoder extends Module {
  readonly conv1: Conv1d;
  readonly conv2: Conv1d;
  readonly positions: Embedding;
  readonly blocks: (SelfAttention | FeedForward)[];
  readonly norm: LayerNorm;

  constructor(config: Config, weights: Weights) {
    super();
    const width = config.d_model;
    const sizes = { width, heads: config.encoder_attention_heads, inner: config.encoder_ffn_dim };
    this.conv1 = new Conv1d(config.num_mel_bins, width, 3, { padding: 1, weights: weights.part("conv1") });
    this.conv2 = new Conv1d(width, width, 3, { stride: 2, padding: 1, weights: weights.part("conv2") });
    this.positions = new Embedding(config.max_source_positions, width, { weights: weights.part("embed_positions") });
    this.blocks = layersOf(weights, config.encoder_layers).flatMap((layer) => [
      new SelfAttention(sizes, layer, "self_attn"),
      new FeedForward(sizes, layer),
    ]);
    this.norm = new LayerNorm(width, { weights: weights.part("layer_norm") });
  }

  /** `[1, mels, 2 * frames]` to `[1, frames, width]`. */
  forward(features: Tensor): Tensor {
    return runToEnd(this.steps(features));
  }

  /** The same, a block at a time. The caller opens the scope. */
  steps(features: Tensor): Steps<Tensor> {
    const residual = this.positions.weight.transpose(0, 1);
    const frames = this.conv2.call(this.conv1.call(features, { activation: "gelu" }), {
      activation: "gelu",
      residual,
    });
    return stageByStage([...this.blocks, this.norm], frames.transpose(1, 2));
  }
}

/** The decoder's inputs besides the tokens. The lists have an entry for each layer. */
export interface DecoderState {
  /** Those of each window. The rows divide evenly among the windows. */
  readonly cross: readonly (readonly PrepackedKeyValues[])[];
  readonly caches: readonly KeyValueCache[];
  /** Added to every layer's cross-attention scores: `[rows * positions, frames]`. */
  readonly mask?: Tensor;
  /** A hook on its scaled queries, `[1, heads, positions, width]`, which are valid only during the call. */
  readonly onQueries?: (layer: number, queries: Tensor) => void;
}

export class Decoder extends Module {
  readonly tokens: Embedding;
  readonly positions: Embedding;
  readonly layers: { selfAttention: SelfAttention; cross: CrossAttention; feedForward: FeedForward }[];
  readonly norm: LayerNorm;

  constructor(config: Config, weights: Weights) {
    super();
    const width = config.d_model;
    const sizes = { width, heads: config.decoder_attention_heads, inner: config.decoder_ffn_dim };
    this.tokens = new Embedding(config.vocab_size, width, {
      weights: asPackable(weights.part("embed_tokens"), { groups: 1 }),
    });
    this.positions = new Embedding(config.max_target_positions, width, { weights: weights.part("embed_positions") });
    this.layers = layersOf(weights, config.decoder_layers).map((layer) => ({
      selfAttention: new SelfAttention(sizes, layer, "self_attn"),
      cross: new CrossAttention(sizes, layer, "encoder_attn"),
      feedForward: new FeedForward(sizes, layer),
    }));
    this.norm = new LayerNorm(width, { weights: weights.part("layer_norm") });
  }

  /** int32 `[rows, positions]`, which follow those in the caches, to `[rows, positions, width]`. */
  forward(tokens: Tensor, { cross: encoded, caches, mask, onQueries }: DecoderState): Tensor {
    const count = tokens.size(1);
    const embedded = this.tokens
      .call(tokens)
      .add(eagerly([], () => this.positions.weight.narrow(0, caches[0].length, count)));
    const stages = this.layers.map(
      ({ selfAttention, cross, feedForward }, layer) =>
        (x: Tensor) =>
          feedForward.call(
            cross.call(selfAttention.call(x, caches[layer]), encoded[layer], mask, (queries) =>
              onQueries?.(layer, queries),
            ),
          ),
    );
    return inSequence([...stages, this.norm], embedded);
  }

  /** `[..., width]` to the logits of the next token. The output layer is tied to the embedding. */
  logits(hidden: Tensor): Tensor {
    return linear(hidden, this.tokens.weight);
  }
}

const layersOf = (weights: Weights, count: number): Weights[] =>
  Array.from({ length: count }, (_, layer) => weights.part("layers").part(layer));
