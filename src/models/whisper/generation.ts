/** generation_config.json. Where it is old or absent, the tokenizer's names for the tokens fill in. */
import * as v from "valibot";
import { findJson, type Repository } from "../../checkpoint/repository.js";
import { Count } from "../../checkpoint/safetensors.js";
import { unsupported } from "../config.js";
import type { Config } from "./config.js";
import type { WhisperTokenizer } from "./tokenizer.js";

/** The special tokens and decoding defaults. They differ from one size of Whisper to another. */
export interface GenerationConfig {
  readonly start: number;
  /** Every token of text lies below it. */
  readonly end: number;
  /** Starts the previous-text prompt. */
  readonly startOfPrevious: number;
  readonly noSpeech: number;
  readonly noTimestamps: number;
  /** By code. A model that knows only English has none, and no token for the task. */
  readonly languages: ReadonlyMap<string, number>;
  readonly transcribe: number | undefined;
  readonly translate: number | undefined;
  /** What a fine-tune was trained on, and so its defaults. */
  readonly language: string | undefined;
  readonly translates: boolean;
  readonly suppressed: readonly number[];
  readonly suppressedAtStart: readonly number[];
  /** The cross-attention heads that track time, for word timestamps. */
  readonly alignmentHeads: readonly (readonly [layer: number, head: number])[];
}

const ENGLISH_ONLY_VOCABULARY = 51_864;

/** The names in transformers that are not those of `Intl`. */
const LANGUAGE_NAMES = new Map(
  Object.entries({
    bengali: "bn",
    castilian: "es",
    flemish: "nl",
    haitian: "ht",
    letzeburgesch: "lb",
    mandarin: "zh",
    maori: "mi",
    moldavian: "ro",
    moldovan: "ro",
    myanmar: "my",
    nynorsk: "nn",
    panjabi: "pa",
    pushto: "ps",
    sinhalese: "si",
    tagalog: "tl",
    valencian: "ca",
  }),
);

function schemaOf({ vocab_size }: Config) {
  const Token = v.pipe(Count, v.maxValue(vocab_size - 1));
  return v.object({
    decoder_start_token_id: v.nullish(Token),
    eos_token_id: v.nullish(v.union([Token, v.strictTuple([Token])])),
    no_timestamps_token_id: v.nullish(Token),
    is_multilingual: v.nullish(v.boolean(), vocab_size !== ENGLISH_ONLY_VOCABULARY),
    lang_to_id: v.nullish(v.record(v.string(), Token)),
    task_to_id: v.nullish(v.object({ transcribe: Token, translate: v.optional(Token) })),
    language: v.nullish(v.string()),
    task: v.nullish(v.picklist(["transcribe", "translate"])),
    forced_decoder_ids: v.nullish(v.array(v.tuple([Count, v.nullable(Token)])), []),
    suppress_tokens: v.nullish(v.array(Token)),
    begin_suppress_tokens: v.nullish(v.array(Token)),
    alignment_heads: v.nullish(v.array(v.tuple([Count, Count])), []),
  });
}

export async function readGeneration(
  repository: Repository,
  config: Config,
  tokenizer: WhisperTokenizer,
): Promise<GenerationConfig> {
  const schema = schemaOf(config);
  const stored = (await findJson(repository, "generation_config.json", schema)) ?? v.parse(schema, {});
  function tokenNamed(name: string): number {
    const token = tokenizer.special.get(`<|${name}|>`) ?? Infinity;
    if (token < config.vocab_size) return token;
    throw unsupported(repository, `neither its generation_config.json nor its tokenizer has the token <|${name}|>`);
  }

  const start = stored.decoder_start_token_id ?? tokenNamed("startoftranscript");
  const end = [stored.eos_token_id].flat()[0] ?? tokenNamed("endoftext");
  const noTimestamps = stored.no_timestamps_token_id ?? tokenNamed("notimestamps");
  const hasLanguages = Boolean(stored.lang_to_id) || stored.is_multilingual;
  const tasks =
    stored.task_to_id ??
    (hasLanguages ? { transcribe: tokenNamed("transcribe"), translate: tokenNamed("translate") } : undefined);
  const named = stored.lang_to_id
    ? Object.entries(stored.lang_to_id)
    : [...tokenizer.special].filter(([, token]) => token > start && token < (tasks?.translate ?? 0));
  const languages = new Map(named.map(([name, token]) => [name.slice(2, -2), token]));
  const isForced = (token: number | undefined): boolean => stored.forced_decoder_ids.some(([, each]) => each === token);
  return {
    start,
    end,
    // The file does not always name these, but every Whisper has them just below.
    startOfPrevious: noTimestamps - 2,
    noSpeech: noTimestamps - 1,
    noTimestamps,
    languages,
    transcribe: tasks?.transcribe,
    translate: tasks?.translate,
    language: stored.language
      ? codeOf(stored.language, [...languages.keys()])
      : [...languages].find(([, token]) => isForced(token))?.[0],
    translates: stored.task ? stored.task === "translate" : isForced(tasks?.translate),
    suppressed: stored.suppress_tokens ?? config.suppress_tokens,
    suppressedAtStart: stored.begin_suppress_tokens ?? [...tokenizer.encode(" "), end],
    alignmentHeads: usableHeads(stored.alignment_heads, config),
  };
}

/** From "de", "<|de|>" or "German". */
function codeOf(language: string, codes: readonly string[]): string {
  const [name, names] = [
    language.toLowerCase().replaceAll(/[<|>]/g, ""),
    new Intl.DisplayNames("en", { type: "language" }),
  ];
  if (name === "english") return "en";
  return LANGUAGE_NAMES.get(name) ?? codes.find((code) => names.of(code)?.toLowerCase() === name) ?? name;
}

/** A distilled model may list the heads of its teacher. Without usable ones, those of the upper half do fairly well. */
function usableHeads(
  listed: GenerationConfig["alignmentHeads"],
  { decoder_layers: layers, decoder_attention_heads: heads }: Config,
): GenerationConfig["alignmentHeads"] {
  if (listed.length > 0 && listed.every(([layer, head]) => layer < layers && head < heads)) return listed;
  const all = Array.from({ length: layers * heads }, (_, index) => [Math.floor(index / heads), index % heads] as const);
  return all.filter(([layer]) => layer >= layers >> 1);
}
