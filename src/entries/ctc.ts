/// <reference lib="esnext.disposable" preserve="true" />
export type { CtcOptions } from "../ctc/batch.js";
export { type Decoded, greedyDecode } from "../ctc/greedy.js";
export { type CtcLossOptions, ctcLoss } from "../ctc/loss/loss.js";
export { Vocabulary, type VocabularyOptions } from "../ctc/vocabulary.js";
