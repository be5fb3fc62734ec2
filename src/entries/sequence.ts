/// <reference lib="esnext.disposable" preserve="true" />
export { type BeamSearchOptions, beamSearch, type ScoredSequence } from "../sequence/beam-search.js";
export { bestSequences } from "../sequence/best-sequences.js";
export { type GenerateOptions, generate } from "../sequence/generate.js";
export { type MonotonicOptions, monotonicAlign, monotonicArgmax } from "../sequence/monotonic/monotonic.js";
export { quantize } from "../sequence/quantize.js";
export { regulateLength } from "../sequence/regulate-length.js";
export { type SampleOptions, type SamplingOptions, sample } from "../sequence/sample.js";
export type { Sequence, Step, StepContext, StepOptions } from "../sequence/stepping.js";
