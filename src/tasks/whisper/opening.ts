/** The tokens that a user's language and prompt come to. */
import { OssicleError } from "../../core/errors.js";
import type { WhisperModel } from "../../models/whisper/load.js";

/** Whisper's codes where they differ from today's tags. */
const CODES: Readonly<Record<string, string>> = { nb: "no", jv: "jw", fil: "tl" };

/** `undefined` if it is for the model to tell. */
export function languageCodeOf({ generation }: WhisperModel, tag: string | undefined): string | undefined {
  const known = generation.languages.size > 0 ? [...generation.languages.keys()] : ["en"];
  if (tag === undefined) return known.length === 1 ? known[0] : undefined;
  const [language] = tag.toLowerCase().split("-");
  const code = CODES[language] ?? language;
  if (known.includes(code)) return code;
  throw new OssicleError(
    "UNSUPPORTED_MODEL",
    `This model does not know the language "${tag}". It knows ${known.join(", ")}.`,
  );
}

export function promptTokensOf(
  { generation, tokenizer, config }: WhisperModel,
  prompt = "",
  hotwords: readonly string[] = [],
): number[] {
  const text = `${prompt.trim()} ${hotwords.map((phrase) => phrase.trim()).join(", ")}`.trim();
  if (text === "") return [];
  const tokens = tokenizer.encode(` ${text}`);
  const most = (config.max_target_positions >> 1) - 1;
  if (tokens.length <= most) return [generation.previous, ...tokens];
  throw new OssicleError(
    "UNSUPPORTED_MODEL",
    `The prompt and hotwords come to ${tokens.length} tokens, but this model takes ${most}. Shorten them.`,
  );
}
