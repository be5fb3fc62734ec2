import * as v from "valibot";
import { findJson, type Repository } from "../../checkpoint/repository.js";
import { OssicleError } from "../../core/errors.js";
import { Vocabulary } from "../../ctc/vocabulary.js";
import { requireJson, unsupported } from "../config.js";
import type { Config } from "./config.js";

const Labels = v.record(v.string(), v.pipe(v.number(), v.integer(), v.minValue(0)));

const Token = v.union([
  v.string(),
  v.pipe(
    v.object({ content: v.string() }),
    v.transform(({ content }) => content),
  ),
]);

const Settings = v.object({
  tokenizer_class: v.nullish(v.string()),
  do_lower_case: v.nullish(v.boolean(), false),
  word_delimiter_token: v.nullish(Token, "|"),
  pad_token: v.nullish(Token),
  unk_token: v.nullish(Token, "<unk>"),
  bos_token: v.nullish(Token, "<s>"),
  eos_token: v.nullish(Token, "</s>"),
  added_tokens_decoder: v.optional(v.record(v.string(), Token)),
});

/** One token for each class of the model's head. The tokenizer may know more than that, or fewer. */
export async function readVocabulary(repository: Repository, config: Config): Promise<Vocabulary> {
  const labels = await requireJson(repository, "vocab.json", Labels);
  const settings = (await findJson(repository, "tokenizer_config.json", Settings)) ?? v.parse(Settings, {});
  if (settings.tokenizer_class?.includes("Phoneme"))
    throw unsupported(repository, "phoneme tokenizers are not implemented");

  const byLabel = new Map(Object.entries(labels).map(([token, label]) => [label, token]));
  if (byLabel.size < config.vocab_size) {
    const added = (await findJson(repository, "added_tokens.json", Labels)) ?? {};
    for (const [token, label] of Object.entries(added)) byLabel.set(label, token);
    for (const [label, token] of Object.entries(settings.added_tokens_decoder ?? {})) byLabel.set(Number(label), token);
  }
  const tokens = Array.from({ length: config.vocab_size }, (_, label) => byLabel.get(label) ?? settings.unk_token);

  const pad = settings.pad_token ?? "<pad>";
  const blank = blankOf(tokens, pad, config);
  if (!(blank in tokens)) {
    throw new OssicleError(
      "BAD_CHECKPOINT",
      `${repository.name} has ${tokens.length} classes, but pad_token_id ${blank}.`,
    );
  }
  const special = [pad, settings.unk_token, settings.bos_token, settings.eos_token];
  const delimiter = settings.word_delimiter_token;
  const cased = (token: string): string => (settings.do_lower_case ? token.toLowerCase() : token);
  return Vocabulary.from(tokens.map(cased), { blank, delimiter: cased(delimiter), special: special.map(cased) });
}

/** transformers trains with the config's pad token as the blank, and decodes with the tokenizer's. */
function blankOf(tokens: readonly string[], pad: string, { pad_token_id, dtype, torch_dtype }: Config): number {
  // Only `finetune` writes both keys. fairseq has its blank at 0, under the name "<s>".
  const usesConfigBlank = (dtype && torch_dtype) || (pad_token_id === 0 && tokens[0] === "<s>");
  return usesConfigBlank || !tokens.includes(pad) ? pad_token_id : tokens.indexOf(pad);
}

/** A vocabulary of characters, after the special tokens in the order that transformers expects. */
export function vocabularyOf(characters: Iterable<string>): Vocabulary {
  return Vocabulary.from(["<pad>", "<s>", "</s>", "<unk>", "|", ...[...characters].sort()], {
    blank: 0,
    delimiter: "|",
  });
}

/** The files that describe a vocabulary from `vocabularyOf`. */
export function tokenizerFilesOf({ tokens }: Vocabulary): Record<string, object> {
  const [pad_token, bos_token, eos_token, unk_token, word_delimiter_token] = tokens;
  const special = { pad_token, bos_token, eos_token, unk_token, word_delimiter_token };
  return {
    "vocab.json": Object.fromEntries(tokens.map((token, label) => [token, label])),
    "tokenizer_config.json": { tokenizer_class: "Wav2Vec2CTCTokenizer", do_lower_case: false, ...special },
  };
}
