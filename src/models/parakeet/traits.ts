/** What is known of NVIDIA's models beyond their files. The default needs it before it downloads one. */

export const TDT_PASSAGES = { maxSeconds: 30, targetSeconds: 30, batchSize: 4 };

export const EUROPEAN_LANGUAGES: readonly string[] =
  "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split(" ");

const ENGLISH = { maxTokens: 1025, words: ["▁the", "▁you", "▁which"] };

/** No file lists a model's languages. `undefined` for a vocabulary that is neither the English one nor that of parakeet-tdt-0.6b-v3. */
export function languagesOf(tokens: readonly string[]): readonly string[] | undefined {
  if (tokens.includes("<|predict_lang|>")) return EUROPEAN_LANGUAGES;
  return tokens.length <= ENGLISH.maxTokens && ENGLISH.words.every((word) => tokens.includes(word))
    ? ["en"]
    : undefined;
}
