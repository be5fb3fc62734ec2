/** Byte-level BPE, from tokenizer.json or from the older vocab.json and merges.txt. */
import * as v from "valibot";
import { findJson, firstFound, type Repository, readText } from "../../checkpoint/repository.js";
import { Count } from "../../checkpoint/safetensors.js";
import { messageOf } from "../../core/errors.js";
import { unsupported } from "../config.js";

export interface WhisperTokenizer {
  /** It never gives a special token, also for a text that spells one. */
  encode(text: string): number[];
  /** A character of which only some bytes are there comes out as U+FFFD. */
  decode(tokens: readonly number[]): string;
  /** By their names, such as "<|de|>". */
  readonly special: ReadonlyMap<string, number>;
}

const Tokens = v.record(v.string(), Count);
const Description = v.looseObject({
  added_tokens: v.optional(v.array(v.looseObject({ id: Count, content: v.string() })), []),
});
const Settings = v.object({
  added_tokens_decoder: v.optional(v.record(v.string(), v.object({ content: v.string() }))),
});
const SPECIAL = /^<\|.*\|>$/;

type Description = v.InferOutput<typeof Description>;

export async function readTokenizer(repository: Repository): Promise<WhisperTokenizer> {
  const description = await firstFound(
    () => findJson(repository, "tokenizer.json", Description),
    () => describeOlderFiles(repository),
  );
  if (!description) throw repository.missingFileError("tokenizer.json, or vocab.json with merges.txt");
  const special = new Map(
    description.added_tokens.filter(({ content }) => SPECIAL.test(content)).map(({ content, id }) => [content, id]),
  );
  const specialTokens = new Set(special.values());
  const { Tokenizer } = await import("@huggingface/tokenizers");
  try {
    const tokenizer = new Tokenizer(description, {});
    return {
      encode: (text) =>
        tokenizer.encode(text, { add_special_tokens: false }).ids.filter((token: number) => !specialTokens.has(token)),
      decode: (tokens) =>
        tokens.length > 0 ? tokenizer.decode([...tokens], { clean_up_tokenization_spaces: false }) : "",
      special,
    };
  } catch (error) {
    throw unsupported(repository, `its tokenizer cannot be used (${messageOf(error)})`);
  }
}

async function describeOlderFiles(repository: Repository): Promise<Description | undefined> {
  const vocab = await findJson(repository, "vocab.json", Tokens);
  const merges = vocab && (await repository.find("merges.txt"));
  if (!vocab || !merges) return undefined;
  const added = await firstFound(
    () => findJson(repository, "added_tokens.json", Tokens),
    async () => {
      const tokens = (await findJson(repository, "tokenizer_config.json", Settings))?.added_tokens_decoder;
      return tokens && Object.fromEntries(Object.entries(tokens).map(([id, { content }]) => [content, Number(id)]));
    },
  );
  const special = [...Object.entries(vocab).filter(([name]) => SPECIAL.test(name)), ...Object.entries(added ?? {})];
  const byteLevel = { type: "ByteLevel", add_prefix_space: false };
  return {
    added_tokens: special.map(([content, id]) => ({ id, content, special: true })),
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: null,
    decoder: byteLevel,
    model: {
      type: "BPE",
      vocab,
      merges: (await readText(merges)).split(/\r?\n/).filter((line) => line && !line.startsWith("#version")),
    },
  };
}
