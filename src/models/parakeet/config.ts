import * as v from "valibot";
import type { Repository } from "../../checkpoint/repository.js";
import { LayerCount, readConfigAs, readFeatureExtractor, SampleRate, Size, unsupported } from "../config.js";

const Token = v.pipe(v.number(), v.integer(), v.minValue(0));
const OddSize = v.pipe(
  Size,
  v.check((size) => size % 2 === 1, "It must be odd"),
);

/** With transformers' defaults, as are the others here. */
const EncoderConfig = v.pipe(
  v.object({
    hidden_size: v.optional(Size, 1024),
    num_hidden_layers: v.optional(LayerCount, 24),
    num_attention_heads: v.optional(Size, 8),
    intermediate_size: v.optional(Size, 4096),
    attention_bias: v.optional(v.boolean(), true),
    convolution_bias: v.optional(v.boolean(), true),
    conv_kernel_size: v.optional(OddSize, 9),
    num_mel_bins: v.optional(Size, 80),
    subsampling_factor: v.optional(v.picklist([2, 4, 8, 16]), 8),
    subsampling_conv_channels: v.optional(Size, 256),
    subsampling_conv_kernel_size: v.optional(OddSize, 3),
    scale_input: v.optional(v.boolean(), true),
  }),
  v.check(
    ({ hidden_size, num_attention_heads }) => hidden_size % num_attention_heads === 0 && hidden_size % 2 === 0,
    "hidden_size must be even, and a multiple of num_attention_heads",
  ),
);

const CtcConfig = v.pipe(
  v.object({
    encoder_config: v.nullish(EncoderConfig, {}),
    vocab_size: v.optional(Size, 1025),
    pad_token_id: v.optional(Token, 1024),
  }),
  v.check(({ vocab_size, pad_token_id }) => pad_token_id < vocab_size, "pad_token_id must be below vocab_size"),
);

const TdtConfig = v.pipe(
  v.object({
    encoder_config: v.nullish(EncoderConfig, {}),
    vocab_size: v.optional(Size, 8193),
    blank_token_id: v.optional(Token, 8192),
    decoder_hidden_size: v.optional(Size, 640),
    num_decoder_layers: v.optional(LayerCount, 2),
    durations: v.optional(v.pipe(v.array(Token), v.nonEmpty()), [0, 1, 2, 3, 4]),
    max_symbols_per_step: v.optional(v.pipe(Size, v.maxValue(100)), 10),
  }),
  v.check(({ vocab_size, blank_token_id }) => blank_token_id < vocab_size, "blank_token_id must be below vocab_size"),
);

const FeatureConfig = v.object({
  sampling_rate: v.optional(SampleRate, 16_000),
  feature_size: v.optional(Size, 80),
  n_fft: v.optional(Size, 512),
  win_length: v.optional(Size, 400),
  hop_length: v.optional(Size, 160),
  preemphasis: v.optional(v.nullable(v.number()), 0.97),
});

export type EncoderConfig = v.InferOutput<typeof EncoderConfig>;
export type CtcConfig = v.InferOutput<typeof CtcConfig>;
export type TdtConfig = v.InferOutput<typeof TdtConfig>;
export type FeatureConfig = v.InferOutput<typeof FeatureConfig>;

const IMPLEMENTED = {
  "encoder_config.model_type": ["parakeet_encoder", undefined],
  "encoder_config.hidden_act": ["silu", undefined],
  "encoder_config.subsampler_hidden_act": ["relu", undefined],
  "encoder_config.subsampling_conv_stride": [2, undefined],
  hidden_act: ["relu", undefined],
};

export const readCtcConfig = (repository: Repository): Promise<CtcConfig> =>
  readConfigAs(repository, CtcConfig, IMPLEMENTED);

export const readTdtConfig = (repository: Repository): Promise<TdtConfig> =>
  readConfigAs(repository, TdtConfig, IMPLEMENTED);

export async function readFeatureConfig(repository: Repository, encoder: EncoderConfig): Promise<FeatureConfig> {
  const found = await readFeatureExtractor(repository, FeatureConfig);
  const config = found ?? v.parse(FeatureConfig, { feature_size: encoder.num_mel_bins });
  if (config.feature_size === encoder.num_mel_bins) return config;
  throw unsupported(
    repository,
    `its features have ${config.feature_size} bins, and its encoder takes ${encoder.num_mel_bins}`,
  );
}
