/** The engine worker's entry point. Code that only some tasks need is imported lazily, to shorten startup. */

import { runFinetuning } from "#host/tasks/finetune/runner";
import { EngineWorker } from "../engine/worker.js";
import { asCtc } from "../models/architectures.js";
import { countErrors } from "../text/error-rate.js";
import type { TaskCalls } from "./calls.js";
import { detectInTrack } from "./detect-speech/detect-in-track.js";
import { framesOfTrack } from "./logits/track-logits.js";
import { transcribeTrack } from "./transcribe/transcribe-track.js";

const engine: EngineWorker<TaskCalls> = new EngineWorker<TaskCalls>({
  frames: (jobInfo, key, audio, layer) =>
    engine.withAudio(jobInfo, audio, async (track, context) =>
      framesOfTrack(asCtc(await context.model(key), "Scoring frames"), track, layer, context.queue),
    ),
  detectSpeech: (jobInfo, audio) => engine.withAudio(jobInfo, audio, detectInTrack),
  transcribe: (jobInfo, choice, audio, decoding) =>
    engine.withAudio(jobInfo, audio, (track, context) =>
      transcribeTrack(engine.models, choice, track, decoding, { ...context, onSegment: context.callback("onSegment") }),
    ),
  async transcribeLive(jobInfo, choice, info, decoding, pauseSeconds) {
    const { transcribeLiveTrack } = await import("./live/live-track.js");
    return engine.withAudio(jobInfo, { info }, (track, context) =>
      transcribeLiveTrack(engine.models, choice, track, decoding, pauseSeconds, context),
    );
  },
  async align(jobInfo, key, audio, text, language) {
    const { alignTrack } = await import("./align/align-track.js");
    return engine.withAudio(jobInfo, audio, (track, context) => alignTrack(key, track, text, language, context));
  },
  finetune: (jobInfo, job) =>
    engine.run(jobInfo, (context) => {
      // How many layers can train depends on the memory that is free.
      engine.models.shrinkTo(0);
      return runFinetuning(job, {
        ...context,
        onStart: context.callback("onStart"),
        onEpoch: context.callback("onEpoch"),
      });
    }),
  async countErrors(reference, hypothesis, language) {
    const { verbalize } = await import("../text/reading/verbalize.js");
    return countErrors(verbalize(reference, language), verbalize(hypothesis, language));
  },
});
