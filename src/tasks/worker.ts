/** What the engine's thread starts from. What only some tasks need is loaded when they do, so the rest start sooner. */

import { runFinetuning } from "#host/tasks/finetune/runner";
import { EngineWorker } from "../engine/worker.js";
import { asCtc } from "../models/registry.js";
import { countErrors } from "../text/error-rate.js";
import type { TaskCalls } from "./calls.js";
import { detectInTrack } from "./detect-speech/detect-in-track.js";
import { framesOfTrack } from "./logits/track-logits.js";
import { transcribeTrack } from "./transcribe/transcribe-track.js";

const engine: EngineWorker<TaskCalls> = new EngineWorker<TaskCalls>({
  frames: (ticket, key, audio, layer) =>
    engine.withAudio(ticket, audio, async (track, context) =>
      framesOfTrack(asCtc(await context.model(key), "Scoring frames"), track, layer, context.signal),
    ),
  detectSpeech: (ticket, audio) => engine.withAudio(ticket, audio, detectInTrack),
  transcribe: (ticket, key, audio, decoding) =>
    engine.withAudio(ticket, audio, (track, context) =>
      transcribeTrack(engine.models, key, track, decoding, { ...context, onSegment: context.callback("onSegment") }),
    ),
  async align(ticket, key, audio, text, language) {
    const { alignTrack } = await import("./align/align-track.js");
    return engine.withAudio(ticket, audio, (track, context) => alignTrack(key, track, text, language, context));
  },
  finetune: (ticket, job) =>
    engine.run(ticket, (context) => {
      // How many layers can train depends on the memory that is free.
      engine.models.shrinkTo(0);
      return runFinetuning(job, {
        ...context,
        onStart: context.callback("onStart"),
        onEpoch: context.callback("onEpoch"),
      });
    }),
  async countErrors(reference, hypothesis, language) {
    const { writtenOut } = await import("../text/reading/written-out.js");
    return countErrors(writtenOut(reference, language), writtenOut(hypothesis, language));
  },
});
