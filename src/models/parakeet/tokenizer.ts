import * as v from "valibot";
import type { Repository } from "../../checkpoint/repository.js";
import { Count } from "../../checkpoint/safetensors.js";
import { Vocabulary, WORD_START } from "../../ctc/vocabulary.js";
import { requireJson } from "../config.js";

const Description = v.object({
  model: v.object({ vocab: v.record(v.string(), Count) }),
  added_tokens: v.optional(v.array(v.object({ id: Count, content: v.string() })), []),
});

/** SentencePiece's subwords, one for each of the model's `classes`. */
export async function readVocabulary(repository: Repository, classes: number, blank: number): Promise<Vocabulary> {
  const { model, added_tokens } = await requireJson(repository, "tokenizer.json", Description);
  const byLabel = new Map(Object.entries(model.vocab).map(([token, label]) => [label, token]));
  for (const { id, content } of added_tokens) byLabel.set(id, content);
  const tokens = Array.from({ length: classes }, (_, label) => byLabel.get(label) ?? "<unk>");
  return Vocabulary.from(tokens, { blank, delimiter: WORD_START });
}
