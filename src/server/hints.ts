import { MODEL_OPTIONS } from "../models/architectures.js";
import { invalidField } from "./errors.js";
import { checked } from "./fields.js";
import type { Hints } from "./served-models.js";

/** OpenAI's fields, as both a form and a Realtime session have them. */
export interface HintFields {
  readonly model?: string | null;
  readonly language?: string | null;
  readonly languages?: readonly string[] | null;
  readonly prompt?: string | null;
  readonly keywords?: readonly string[] | null;
}

const MAX_KEYWORDS = 1000;
/** Far more than a model takes. It bounds the work of tokenising. */
const MAX_PROMPT_LENGTH = 10_000;

export function hintsOf({ model, language, languages, prompt, keywords }: HintFields): Hints {
  // Clients of other servers send "auto".
  const tags = [language ?? [], languages ?? []].flat().filter((tag) => tag !== "" && tag !== "auto");
  if (keywords && keywords.length > MAX_KEYWORDS) throw invalidField("keywords", `at most ${MAX_KEYWORDS} phrases`);
  return {
    model: model || undefined,
    language: tags.length > 0 ? checked("language", MODEL_OPTIONS.language, tags.join()) : undefined,
    prompt: prompt?.slice(-MAX_PROMPT_LENGTH),
    hotwords: keywords?.length ? checked("keywords", MODEL_OPTIONS.hotwords, keywords) : undefined,
  };
}
