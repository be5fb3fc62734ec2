import * as v from "valibot";
import type { Repository } from "../../checkpoint/repository.js";
import { type Loading, loadWeights } from "../../checkpoint/stored-weights.js";
import { messageOf } from "../../core/errors.js";
import type { SpeechModel } from "../capabilities.js";
import { requireJson, unsupported } from "../config.js";
import { type Generation, readConfig, readGeneration } from "./config.js";
import { FRAME_SECONDS, SAMPLE_RATE } from "./features.js";
import { Decoder, Encoder } from "./network.js";
import type { WhisperOptions } from "./options.js";
import { WhisperRecognizer } from "./recognizer.js";
import type { Network } from "./session.js";

export interface TextCodec {
  encode(text: string): number[];
  /** A character of which only some bytes are there comes out as U+FFFD. */
  decode(tokens: readonly number[]): string;
}

export interface WhisperModel extends Network, SpeechModel<WhisperOptions> {
  readonly generation: Generation;
  readonly tokenizer: TextCodec;
}

export async function loadWhisper(repository: Repository, loading: Loading = {}): Promise<WhisperModel> {
  const { device = "cpu", precision = "float32" } = loading;
  const config = await readConfig(repository);
  const generation = await readGeneration(repository, config);
  const tokenizer = await readTokenizer(repository, generation);
  const { encoder, decoder } = await loadWeights(
    repository,
    (weights) => ({
      encoder: new Encoder(config, weights.part("model.encoder")),
      decoder: new Decoder(config, weights.part("model.decoder")),
    }),
    loading,
  );
  function dispose(): void {
    encoder.dispose();
    decoder.dispose();
  }
  const model: WhisperModel = {
    device,
    precision,
    sampleRate: SAMPLE_RATE,
    frameSeconds: FRAME_SECONDS,
    config,
    generation,
    tokenizer,
    encoder,
    decoder,
    recognizer: (options) => new WhisperRecognizer(model, options),
    dispose,
  };
  return model;
}

async function readTokenizer(repository: Repository, { end }: Generation): Promise<TextCodec> {
  const description = await requireJson(repository, "tokenizer.json", v.record(v.string(), v.unknown()));
  const { Tokenizer } = await import("@huggingface/tokenizers");
  try {
    const tokenizer = new Tokenizer(description, {});
    return {
      // A text that spells a control token must not become one.
      encode: (text) =>
        tokenizer.encode(text, { add_special_tokens: false }).ids.filter((token: number) => token < end),
      decode: (tokens) =>
        tokens.length > 0 ? tokenizer.decode([...tokens], { clean_up_tokenization_spaces: false }) : "",
    };
  } catch (error) {
    throw unsupported(repository, `its tokenizer.json cannot be used (${messageOf(error)})`);
  }
}
