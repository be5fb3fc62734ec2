/** The engine: the one thread that holds the models and runs the tasks, with a heap and a thread pool of its own. */

import { receiveTrack } from "#host/media/receive";
import { portToCaller } from "#host/tasks/engine/thread";
import { runFinetuning } from "#host/tasks/finetune/runner";
import { endProfile, startProfile } from "../../core/profile.js";
import { memory } from "../../core/storage.js";
import { startThreads } from "../../cpu/pool.js";
import { setThreads } from "../../cpu/thread-count.js";
import type { Track } from "../../media/track.js";
import type { SpeechModel } from "../../models/load.js";
import { framesOfTrack } from "../ctc-track.js";
import type { Recognition } from "../recognition.js";
import { transcribeAny } from "./dispatch.js";
import { asCtc, ModelShelf } from "./model-shelf.js";
import {
  type AudioInput,
  type Callbacks,
  type CallerCalls,
  connect,
  type EngineCalls,
  type Events,
  type ModelKey,
  type Ticket,
} from "./protocol.js";

// The audio decoders print each error as well as returning it, and the caller gets it as an OssicleError.
console.error = () => {};

const shelf = new ModelShelf();
const running = new Map<number, AbortController>();

// What only some tasks need is loaded when they do, so that the others start sooner.
const calls: EngineCalls = {
  load: (ticket, named) =>
    supervised(ticket, async (supervision) => {
      const model = await shelf.load(ticket.id, named, supervision);
      const info = { key: ticket.id, sampleRate: model.sampleRate, frameSeconds: model.hop / model.sampleRate };
      if (model.kind === "whisper") return info;
      const { tokens, blank, delimiter, special } = model.vocabulary;
      return { ...info, vocabulary: { tokens, blank, delimiter, special } };
    }),
  unload: (key) => shelf.unload(key),
  frames: (ticket, key, audio, layer) =>
    listen(ticket, key, audio, (model, track, { signal }) =>
      framesOfTrack(asCtc(model, "Scoring frames"), track, layer, signal),
    ),
  transcribe: (ticket, key, audio, decoding) =>
    listen(ticket, key, audio, (model, track, options) => transcribeAny(model, track, decoding, options, shelf)),
  async align(ticket, key, audio, text, language) {
    const [{ parseScript }, { alignTrack }] = await Promise.all([
      import("../../text/script.js"),
      import("../align/align-track.js"),
    ]);
    const script = parseScript(text, language);
    return listen(ticket, key, audio, (model, track, options) =>
      alignTrack(asCtc(model, "Aligning"), track, script, language, options),
    );
  },
  finetune: (ticket, job) => supervised(ticket, (supervision) => runFinetuning(job, supervision)),
  async countErrors(reference, hypothesis, language) {
    const [{ countErrors }, { writtenOut }] = await Promise.all([
      import("../../text/error-rate.js"),
      import("../../text/reading/written-out.js"),
    ]);
    return countErrors(writtenOut(reference, language), writtenOut(hypothesis, language));
  },
  cancel: (id) => running.get(id)?.abort(),
  memory,
  startProfile,
  endProfile,
};

const caller = connect<CallerCalls, EngineCalls>(calls, portToCaller());

async function supervised<Result>(
  { id, threads }: Ticket,
  work: (supervision: Required<Callbacks> & { signal: AbortSignal }) => Promise<Result>,
): Promise<Result> {
  const sending = (callback: keyof Events) => (event: unknown) => caller.notify.asEvent(id, callback, event);
  const controller = new AbortController();
  running.set(id, controller);
  try {
    setThreads(threads);
    startThreads();
    return await work({
      signal: controller.signal,
      onProgress: sending("onProgress"),
      onSegment: sending("onSegment"),
      onStart: sending("onStart"),
      onEpoch: sending("onEpoch"),
    });
  } finally {
    running.delete(id);
  }
}

/** Runs work that applies a model to the caller's audio. */
function listen<Result>(
  ticket: Ticket,
  key: ModelKey,
  { info, channel }: AudioInput,
  work: (model: SpeechModel, track: Track, options: Recognition) => Promise<Result>,
): Promise<Result> {
  return supervised(ticket, async (options) => {
    // The audio's header comes first, so that a wrong file is reported before a model is downloaded.
    using track = await receiveTrack({ info, read: (start, end) => caller.read(ticket.id, start, end) }, channel);
    return await work(await shelf.get(key, options), track, { ...options, channel });
  });
}
