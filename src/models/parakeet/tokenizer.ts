import * as v from "valibot";
import type { Repository } from "../../checkpoint/repository.js";
import { Count } from "../../checkpoint/safetensors.js";
import { Vocabulary, WORD_START } from "../../ctc/vocabulary.js";
import { requireJson } from "../config.js";

const Description = v.object({
  model: v.object({ vocab: v.record(v.string(), Count) }),
  added_tokens: v.optional(v.array(v.object({ id: Count, content: v.string() })), []),
});

/** The languages of parakeet-tdt-0.6b-v3, which its files do not list. */
const EUROPEAN = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split(" ");

/** SentencePiece's subwords, one for each of the model's `classes`. */
export async function readVocabulary(repository: Repository, classes: number, blank: number): Promise<Vocabulary> {
  const { model, added_tokens } = await requireJson(repository, "tokenizer.json", Description);
  const byLabel = new Map(Object.entries(model.vocab).map(([token, label]) => [label, token]));
  for (const { id, content } of added_tokens) byLabel.set(id, content);
  const tokens = Array.from({ length: classes }, (_, label) => byLabel.get(label) ?? "<unk>");
  return Vocabulary.from(tokens, { blank, delimiter: WORD_START });
}

/** NVIDIA's models have an English vocabulary, or one that they share with Canary. Any other says nothing. */
export function languagesOf({ tokens }: Vocabulary): readonly string[] | undefined {
  if (tokens.includes("<|predict_lang|>")) return EUROPEAN;
  const isEnglish =
    tokens.length <= 1025 && ["the", "you", "which"].every((word) => tokens.includes(WORD_START + word));
  return isEnglish ? ["en"] : undefined;
}
