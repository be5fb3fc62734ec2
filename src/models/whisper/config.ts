import * as v from "valibot";
import type { Repository } from "../../checkpoint/repository.js";
import { Count } from "../../checkpoint/safetensors.js";
import { LayerCount, readConfigAs, requireJson, Size } from "../config.js";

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

/** The tokens that steer decoding. They differ from one size of Whisper to another. */
export interface Generation {
  readonly start: number;
  /** Every token of text lies below it. */
  readonly end: number;
  /** Opens a prompt. */
  readonly previous: number;
  readonly noSpeech: number;
  readonly noTimestamps: number;
  /** By code. A model that knows only English has none, and no token for the task. */
  readonly languages: ReadonlyMap<string, number>;
  readonly transcribe: number | undefined;
  readonly translate: number | undefined;
  readonly suppressed: readonly number[];
  readonly suppressedAtStart: readonly number[];
  /** The heads whose attention follows the sound. */
  readonly alignmentHeads: readonly (readonly [layer: number, head: number])[];
}

export async function readGeneration(repository: Repository, config: Config): Promise<Generation> {
  const below = (limit: number): v.GenericSchema<number> => v.pipe(Count, v.maxValue(limit - 1));
  const Token = below(config.vocab_size);
  const stored = await requireJson(
    repository,
    "generation_config.json",
    v.object({
      decoder_start_token_id: Token,
      eos_token_id: v.pipe(
        v.union([Token, v.strictTuple([Token])]),
        v.transform((given) => [given].flat()[0]),
      ),
      no_timestamps_token_id: Token,
      lang_to_id: v.nullish(v.record(v.string(), Token), {}),
      task_to_id: v.nullish(v.object({ transcribe: Token, translate: v.optional(Token) })),
      suppress_tokens: v.nullish(v.array(Token), []),
      begin_suppress_tokens: v.nullish(v.array(Token), []),
      alignment_heads: v.nullish(v.array(v.tuple([Count, Count])), []),
    }),
  );
  const { decoder_layers: layers, decoder_attention_heads: heads } = config;
  // A distilled model may list the heads of its teacher. Without usable ones, those of the upper half do fairly well.
  const isUsable =
    stored.alignment_heads.length > 0 &&
    stored.alignment_heads.every(([layer, head]) => layer < layers && head < heads);
  const everyHead = Array.from({ length: layers * heads }, (_, index): [number, number] => [
    Math.floor(index / heads),
    index % heads,
  ]);
  const noTimestamps = stored.no_timestamps_token_id;
  return {
    start: stored.decoder_start_token_id,
    end: stored.eos_token_id,
    // The file does not always name these, but every Whisper has them just below.
    previous: noTimestamps - 2,
    noSpeech: noTimestamps - 1,
    noTimestamps,
    languages: new Map(Object.entries(stored.lang_to_id).map(([token, id]) => [token.slice(2, -2), id])),
    transcribe: stored.task_to_id?.transcribe,
    translate: stored.task_to_id?.translate,
    suppressed: stored.suppress_tokens,
    suppressedAtStart: stored.begin_suppress_tokens,
    alignmentHeads: isUsable ? stored.alignment_heads : everyHead.filter(([layer]) => layer >= layers >> 1),
  };
}
