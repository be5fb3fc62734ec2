import type { Repository } from "../../checkpoint/repository.js";
import { type LoadWeightsOptions, loadWeights } from "../../checkpoint/stored-weights.js";
import type { SpeechModel } from "../capabilities.js";
import { readConfig } from "./config.js";
import { FRAME_SECONDS, SAMPLE_RATE } from "./features.js";
import { type GenerationConfig, readGeneration } from "./generation.js";
import { Decoder, Encoder } from "./network.js";
import { canTranslate, languagesOf } from "./prompt.js";
import { WhisperRecognizer, type WhisperSettings } from "./recognizer.js";
import { readTokenizer, type WhisperTokenizer } from "./tokenizer.js";
import type { Network } from "./window.js";

export interface WhisperModel extends Network, SpeechModel<WhisperSettings> {
  readonly generation: GenerationConfig;
  readonly tokenizer: WhisperTokenizer;
}

export async function loadWhisper(repository: Repository, loading: LoadWeightsOptions = {}): Promise<WhisperModel> {
  const { device = "cpu", precision = "float32" } = loading;
  const config = await readConfig(repository);
  const tokenizer = await readTokenizer(repository);
  const generation = await readGeneration(repository, config, tokenizer);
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
    languages: languagesOf(generation),
    canTranslate: canTranslate({ generation, config }),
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
