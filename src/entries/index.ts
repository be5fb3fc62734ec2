/// <reference lib="esnext.disposable" preserve="true" />
export { type ErrorCode, OssicleError } from "../core/errors.js";
export type { Progress } from "../core/supervision.js";
export { setThreads } from "../cpu/pool.js";
export { Vocabulary } from "../ctc/vocabulary.js";
export type { Audio, AudioSource } from "../media/open-feed.js";
export { type DecodeOptions, decodeLogits, type Logits } from "../tasks/decode-logits.js";
export { type EvaluatedFile, type EvaluateOptions, type Evaluation, evaluate } from "../tasks/evaluate.js";
export { type FinetuneOptions, finetune } from "../tasks/finetune/finetune.js";
export type { EpochResult, Finetuning, TrainingPlan, TrainingSettings } from "../tasks/finetune/types.js";
export { engineMemory, type Info, info } from "../tasks/info.js";
export { type LoadOptions, loadModel, type Model, type ModelSource } from "../tasks/model.js";
export { type TranscribeOptions, transcribe } from "../tasks/transcribe.js";
export { type Format, formatTranscript } from "../text/formats.js";
export type { Segment, Transcript, Warning, Word } from "../text/transcript.js";
