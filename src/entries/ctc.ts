/// <reference lib="esnext.disposable" preserve="true" />
export { type CtcOptions, type Decoded, greedyDecode } from "../ctc/greedy.js";
export { Vocabulary, type VocabularyOptions } from "../ctc/vocabulary.js";
