import * as v from "valibot";
import type { Repository } from "../../checkpoint/repository.js";
import type { Generator } from "../../tensor/random.js";
import { type Implemented, LayerCount, readConfigAs, readFeatureExtractor, SampleRate, Size } from "../config.js";

const Share = v.pipe(v.number(), v.minValue(0), v.maxValue(1));

/** The keys of config.json that shape the network and its training, with transformers' defaults. */
const ConfigSchema = v.pipe(
  v.object({
    model_type: v.picklist(["wav2vec2", "hubert"]),
    vocab_size: v.optional(Size, 32),
    pad_token_id: v.nullish(v.number(), 0),
    dtype: v.optional(v.unknown()),
    torch_dtype: v.optional(v.unknown()),
    conv_dim: v.optional(v.array(Size), [512, 512, 512, 512, 512, 512, 512]),
    conv_kernel: v.optional(v.array(Size), [10, 3, 3, 3, 3, 2, 2]),
    conv_stride: v.optional(v.array(Size), [5, 2, 2, 2, 2, 2, 2]),
    conv_bias: v.optional(v.boolean(), false),
    feat_extract_norm: v.optional(v.picklist(["group", "layer"]), "group"),
    feat_proj_layer_norm: v.optional(v.boolean(), true),
    num_conv_pos_embeddings: v.optional(Size, 128),
    num_conv_pos_embedding_groups: v.optional(Size, 16),
    do_stable_layer_norm: v.optional(v.boolean(), false),
    hidden_size: v.optional(Size, 768),
    intermediate_size: v.optional(Size, 3072),
    num_attention_heads: v.optional(Size, 12),
    num_hidden_layers: v.optional(LayerCount, 12),
    layer_norm_eps: v.optional(v.number(), 1e-5),
    hidden_dropout: v.nullish(Share, 0.1),
    activation_dropout: v.nullish(Share, 0.1),
    feat_proj_dropout: v.nullish(Share, 0),
    final_dropout: v.nullish(Share, 0.1),
    apply_spec_augment: v.nullish(v.boolean(), true),
    mask_time_prob: v.nullish(Share, 0.05),
    mask_time_length: v.nullish(v.pipe(v.number(), v.integer(), v.minValue(0)), 10),
    mask_time_min_masks: v.nullish(v.pipe(v.number(), v.integer(), v.minValue(0)), 2),
  }),
  v.check(
    ({ conv_dim, conv_kernel, conv_stride }) =>
      conv_dim.length > 0 && conv_kernel.length === conv_dim.length && conv_stride.length === conv_dim.length,
    "conv_dim, conv_kernel and conv_stride must have one length",
  ),
  v.check(
    (config) => config.hidden_size % config.num_attention_heads === 0,
    "hidden_size must be a multiple of num_attention_heads",
  ),
);

export type Config = v.InferOutput<typeof ConfigSchema>;

const IMPLEMENTED: Implemented = {
  model_type: ["wav2vec2", "hubert"],
  hidden_act: ["gelu", undefined],
  feat_extract_activation: ["gelu", undefined],
  add_adapter: [false, undefined],
  adapter_attn_dim: [null, undefined],
  conv_pos_batch_norm: [false, undefined],
};

const Preprocessing = v.object({
  do_normalize: v.optional(v.boolean(), true),
  sampling_rate: v.optional(SampleRate, 16_000),
});

export type Preprocessing = v.InferOutput<typeof Preprocessing>;

/** The config that every module of the network is built from. */
export interface NetworkConfig extends Config {
  /** For dropout and masking. */
  readonly generator?: Generator;
}

export function readConfig(repository: Repository): Promise<Config> {
  return readConfigAs(repository, ConfigSchema, IMPLEMENTED);
}

export async function readPreprocessing(repository: Repository): Promise<Preprocessing> {
  return (await readFeatureExtractor(repository, Preprocessing)) ?? v.parse(Preprocessing, {});
}

/** How many frames the convolutions make of a clip. */
export function frameCount({ conv_kernel, conv_stride }: Config, samples: number): number {
  const lengthAfter = (length: number, taps: number, layer: number): number =>
    Math.max(Math.floor((length - taps) / conv_stride[layer]) + 1, 0);
  return conv_kernel.reduce(lengthAfter, samples);
}
