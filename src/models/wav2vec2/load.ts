import type { Repository } from "../../checkpoint/repository.js";
import { type LoadWeightsOptions, loadWeights } from "../../checkpoint/stored-weights.js";
import type { BeamOptions } from "../../ctc/beam/options.js";
import type { Weights } from "../../nn/weights.js";
import { scopedSteps } from "../../tensor/scope.js";
import type { CtcModel, SpeechModel } from "../capabilities.js";
import { unsupported } from "../config.js";
import { ctcRecognizer } from "../ctc-recognizer.js";
import { readConfig, readPreprocessing } from "./config.js";
import { readVocabulary } from "./tokenizer.js";
import { Wav2Vec2 } from "./wav2vec2.js";
import { inputOf } from "./waveform.js";

/** `network` is for code that looks inside the model, block by block. */
export async function loadWav2Vec2(
  repository: Repository,
  loading: LoadWeightsOptions = {},
): Promise<SpeechModel<BeamOptions> & { ctc: CtcModel; network: Wav2Vec2 }> {
  const { device = "cpu", precision = "float32" } = loading;
  // The small files come first, so that a model that cannot run is refused before its weights are downloaded.
  const config = await readConfig(repository);
  const preprocessing = await readPreprocessing(repository);
  const vocabulary = await readVocabulary(repository, config);

  function build(weights: Weights): Wav2Vec2 {
    if (weights.has("lm_head.weight")) return new Wav2Vec2(config, weights).eval();
    throw unsupported(
      repository,
      "it has no CTC head (lm_head.weight). Choose a model fine-tuned for speech recognition, or fine-tune this one",
    );
  }
  const network = await loadWeights(repository, build, loading);
  try {
    network.transformer.positions.freeze();
  } catch (error) {
    network.dispose();
    throw error;
  }

  const ctc: CtcModel = {
    vocabulary,
    sampleRate: preprocessing.sampling_rate,
    hop: network.features.hop,
    receptiveField: network.features.receptiveField,
    logits: (samples) => scopedSteps(() => network.steps([inputOf(samples, preprocessing)])),
    width: config.hidden_size,
    layerCount: config.num_hidden_layers,
    features: (samples, layers) => scopedSteps(() => network.hidden([inputOf(samples, preprocessing)], layers)),
  };
  return {
    device,
    precision,
    sampleRate: ctc.sampleRate,
    frameSeconds: ctc.hop / ctc.sampleRate,
    recognizer: (options) => ctcRecognizer(ctc, options),
    ctc,
    network,
    dispose: () => network.dispose(),
  };
}
