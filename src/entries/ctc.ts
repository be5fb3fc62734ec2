/// <reference lib="esnext.disposable" preserve="true" />

export { type Alignment, forcedAlign, type Span } from "../ctc/align/forced-align.js";
export type { CtcOptions } from "../ctc/batch.js";
export { type BeamDecodeOptions, beamDecode, type Hypothesis } from "../ctc/beam/beam-decode.js";
export type { NgramModel } from "../ctc/beam/ngram.js";
export type { BeamOptions } from "../ctc/beam/options.js";
export { type Decoded, greedyDecode } from "../ctc/greedy.js";
export { type CtcLossOptions, ctcLoss } from "../ctc/loss/loss.js";
export { Vocabulary, type VocabularyOptions } from "../ctc/vocabulary.js";
export { loadNgram } from "../text/load-ngram.js";
