import type { Repository } from "../../checkpoint/repository.js";
import { type LoadWeightsOptions, loadWeights } from "../../checkpoint/stored-weights.js";
import type { Steps } from "../../core/steps.js";
import type { BeamOptions } from "../../ctc/beam/options.js";
import type { Vocabulary } from "../../ctc/vocabulary.js";
import { Conv1d } from "../../nn/conv/conv1d.js";
import { Linear } from "../../nn/linear.js";
import type { Module } from "../../nn/module.js";
import { asPackable, type Weights } from "../../nn/weights.js";
import { scope, scopedSteps } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { CtcModel, SpeechModel } from "../capabilities.js";
import { ctcRecognizer } from "../ctc-recognizer.js";
import { transducerRecognizer } from "../transducer-recognizer.js";
import { type EncoderConfig, readCtcConfig, readFeatureConfig, readTdtConfig } from "./config.js";
import { FastConformer } from "./encoder.js";
import { featuresOf } from "./features.js";
import { TdtHead } from "./tdt.js";
import { readVocabulary } from "./tokenizer.js";
import { languagesOf, TDT_PASSAGES } from "./traits.js";

/** What the two kinds share. `network` is also for code that looks inside the model, block by block. */
interface Parakeet<Head> extends Omit<SpeechModel, "recognizer"> {
  readonly network: Head & { readonly encoder: FastConformer };
  /** The samples of one of the encoder's frames. */
  readonly hop: number;
  /** At least `hop` samples to `[1, frames, width]`, and then through `head`. */
  encode(samples: Float32Array, head: (hidden: Tensor) => Tensor, depth?: number): Steps<Tensor>;
}

export async function loadParakeetTdt(
  repository: Repository,
  loading: LoadWeightsOptions = {},
): Promise<Parakeet<{ projection: Linear; head: TdtHead }> & SpeechModel<BeamOptions>> {
  const config = await readTdtConfig(repository);
  const vocabulary = await readVocabulary(repository, config.vocab_size, config.blank_token_id);
  const model = await loadParakeet(repository, loading, config.encoder_config, vocabulary, (weights, onCpu) => ({
    projection: new Linear(config.encoder_config.hidden_size, config.decoder_hidden_size, {
      weights: weights.part("encoder_projector"),
    }),
    head: new TdtHead(config, onCpu),
  }));
  const { network, sampleRate, hop } = model;
  const frames = (samples: Float32Array): Steps<Tensor> => model.encode(samples, (x) => network.projection.call(x));
  const transducer = { vocabulary, sampleRate, hop, frames, head: network.head, passages: TDT_PASSAGES };
  return { ...model, recognizer: (options) => transducerRecognizer(transducer, options) };
}

export async function loadParakeetCtc(
  repository: Repository,
  loading: LoadWeightsOptions = {},
): Promise<Parakeet<{ head: Conv1d }> & SpeechModel<BeamOptions> & { ctc: CtcModel }> {
  const { encoder_config: config, vocab_size, pad_token_id } = await readCtcConfig(repository);
  const vocabulary = await readVocabulary(repository, vocab_size, pad_token_id);
  const model = await loadParakeet(repository, loading, config, vocabulary, (weights) => ({
    head: new Conv1d(config.hidden_size, vocab_size, 1, {
      weights: asPackable(weights.part("ctc_head"), { groups: 1, isDelicate: true }),
    }),
  }));
  const { network, sampleRate, hop } = model;
  const ctc: CtcModel = {
    vocabulary,
    sampleRate,
    hop,
    receptiveField: hop,
    logits: (samples) => model.encode(samples, (x) => network.head.call(x.transpose(1, 2)).transpose(1, 2)),
    width: config.hidden_size,
    layerCount: config.num_hidden_layers,
    features: (samples, layers) => model.encode(samples, (x) => x, layers),
  };
  return { ...model, ctc, recognizer: (options) => ctcRecognizer(ctc, options) };
}

async function loadParakeet<Head extends Record<string, Module>>(
  repository: Repository,
  loading: LoadWeightsOptions,
  config: EncoderConfig,
  vocabulary: Vocabulary,
  buildHead: (weights: Weights, onCpu: Weights) => Head,
): Promise<Parakeet<Head>> {
  const { device = "cpu", precision = "float32" } = loading;
  const features = await readFeatureConfig(repository, config);
  const network = await loadWeights(
    repository,
    (weights, onCpu) => ({ encoder: new FastConformer(config, weights.part("encoder")), ...buildHead(weights, onCpu) }),
    loading,
  );
  network.encoder.freeze();
  const [sampleRate, hop] = [features.sampling_rate, features.hop_length * config.subsampling_factor];
  return {
    device,
    precision,
    sampleRate,
    frameSeconds: hop / sampleRate,
    languages: languagesOf(vocabulary.tokens),
    network,
    hop,
    encode: (samples, head, depth) =>
      scopedSteps(function* () {
        const input = scope(() => featuresOf(samples, features, device));
        return head(yield* network.encoder.steps(input, depth));
      }),
    dispose() {
      for (const part of Object.values<Module>(network)) part.dispose();
    },
  };
}
