/** From a user's options to prompt tokens. */
import { OssicleError } from "../../core/errors.js";
import { codeOf } from "../../text/language-tag.js";
import type { GenerationConfig } from "./generation.js";
import type { WhisperModel } from "./load.js";

/** Whisper's codes where they differ from BCP 47. */
const CODES: Readonly<Record<string, string>> = { nb: "no", jv: "jw", fil: "tl" };

export const languagesOf = ({ languages }: GenerationConfig): string[] =>
  languages.size > 0 ? [...languages.keys()] : ["en"];

/** The pruned decoders of turbo and of the distilled models were trained on transcripts alone, and ignore the task. */
export function canTranslate({ generation, config }: Pick<WhisperModel, "generation" | "config">): boolean {
  return (
    generation.translate !== undefined && (generation.translates || config.decoder_layers >= config.encoder_layers)
  );
}

/** The codes of the languages that may be spoken. */
export function candidatesOf({ generation }: WhisperModel, tags: readonly string[] | undefined): string[] {
  const known = languagesOf(generation);
  const codes = tags?.map((tag) => {
    const code = CODES[codeOf(tag)] ?? codeOf(tag);
    if (known.includes(code)) return code;
    throw unsupported(`This model does not know the language "${tag}". It knows ${known.join(", ")}.`);
  });
  return [...new Set(codes ?? known)];
}

/** `undefined` for a model that knows only English. */
export function taskTokenOf({ generation, config }: WhisperModel, translate: boolean): number | undefined {
  if (!translate) return generation.transcribe;
  if (canTranslate({ generation, config })) return generation.translate;
  throw unsupported("This model was not trained to translate. Choose one that was, such as openai/whisper-small.");
}

const tokensOf = ({ tokenizer }: WhisperModel, text: string): number[] => tokenizer.encode(` ${text.trim()}`);
const maxContextOf = ({ config }: WhisperModel): number => (config.max_target_positions >> 1) - 1;

export const fitsContext = (model: WhisperModel, text: string): boolean =>
  tokensOf(model, text).length <= maxContextOf(model);

/** The previous-text prompt for `text`. */
export function contextTokensOf(model: WhisperModel, text: string, truncates = false): number[] {
  if (text.trim() === "") return [];
  const [tokens, max] = [tokensOf(model, text), maxContextOf(model)];
  if (tokens.length <= max || truncates) return [model.generation.startOfPrevious, ...tokens.slice(-max)];
  throw unsupported(`The prompt has ${tokens.length} tokens, but this model takes ${max}. Shorten it.`);
}

const unsupported = (message: string): OssicleError => new OssicleError("UNSUPPORTED_MODEL", message);
