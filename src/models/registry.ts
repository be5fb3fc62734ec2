/** A row for each kind of model, and no other export. A model's code is loaded when a checkpoint needs it. */
import { BEAM_OPTIONS } from "../ctc/beam/options.js";
import type { Architecture } from "./architectures.js";
import { PARAKEET_CTC_OPTIONS, PARAKEET_TDT_OPTIONS } from "./parakeet/options.js";
import { WHISPER_OPTIONS } from "./whisper/options.js";

export const wav2vec2: Architecture<"ctc", typeof BEAM_OPTIONS> = {
  kind: "ctc",
  label: "a CTC model",
  example: "facebook/wav2vec2-base-960h",
  types: ["wav2vec2", "hubert"],
  options: BEAM_OPTIONS,
  load: async (repository, loading) => (await import("./wav2vec2/load.js")).loadWav2Vec2(repository, loading),
  openForTraining: async (repository) => (await import("./wav2vec2/trainable.js")).openPretrained(repository),
};

export const whisper: Architecture<"whisper", typeof WHISPER_OPTIONS> = {
  kind: "whisper",
  label: "Whisper",
  example: "openai/whisper-base",
  types: ["whisper"],
  options: WHISPER_OPTIONS,
  load: async (repository, loading) => (await import("./whisper/load.js")).loadWhisper(repository, loading),
};

export const parakeetTdt: Architecture<"transducer", typeof PARAKEET_TDT_OPTIONS> = {
  kind: "transducer",
  label: "Parakeet TDT",
  example: "nvidia/parakeet-tdt-0.6b-v3",
  types: ["parakeet_tdt"],
  options: PARAKEET_TDT_OPTIONS,
  load: async (repository, loading) => (await import("./parakeet/load.js")).loadParakeetTdt(repository, loading),
};

export const parakeetCtc: Architecture<"ctc", typeof PARAKEET_CTC_OPTIONS> = {
  kind: "ctc",
  label: "Parakeet CTC",
  example: "nvidia/parakeet-ctc-0.6b",
  types: ["parakeet_ctc"],
  options: PARAKEET_CTC_OPTIONS,
  load: async (repository, loading) => (await import("./parakeet/load.js")).loadParakeetCtc(repository, loading),
};
