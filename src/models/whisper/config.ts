import * as v from "valibot";
import type { Repository } from "../../checkpoint/repository.js";
import { LayerCount, readConfigAs, Size } from "../config.js";

const ConfigSchema = v.pipe(
  v.object({
    vocab_size: Size,
    num_mel_bins: v.optional(Size, 80),
    d_model: Size,
    encoder_layers: LayerCount,
    encoder_attention_heads: Size,
    encoder_ffn_dim: Size,
    decoder_layers: LayerCount,
    decoder_attention_heads: Size,
    decoder_ffn_dim: Size,
    max_source_positions: v.optional(Size, 1500),
    max_target_positions: v.optional(Size, 448),
    // Older checkpoints have these here, and no generation_config.json.
    suppress_tokens: v.fallback(v.array(v.number()), []),
  }),
  v.check(
    (config) =>
      config.d_model % config.encoder_attention_heads === 0 && config.d_model % config.decoder_attention_heads === 0,
    "d_model must be a multiple of the numbers of heads",
  ),
);

export type Config = v.InferOutput<typeof ConfigSchema>;

export function readConfig(repository: Repository): Promise<Config> {
  const implemented = {
    activation_function: ["gelu", undefined],
    scale_embedding: [false, undefined],
    tie_word_embeddings: [true, undefined],
  };
  return readConfigAs(repository, ConfigSchema, implemented);
}
