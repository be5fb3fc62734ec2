import { NgramModel } from "../ctc/beam/ngram.js";
import { BEAM_OPTIONS, type BeamOptions, checkBeamOptions } from "../ctc/beam/options.js";
import type { AudioSource, FileSource } from "../media/open-feed.js";
import { loadNgram } from "../text/load-ngram.js";
import type { Segment, Transcript } from "../text/transcript.js";
import type { Decoding } from "./engine/protocol.js";
import { checkTaskOptions, useModel } from "./model.js";
import { type ListenOptions, openRecording } from "./recording.js";

/** The options of `transcribe`. Any of `beam`, `lm` and `hotwords` turns greedy decoding into a beam search. */
export interface TranscribeOptions extends ListenOptions, Omit<BeamOptions, "lm"> {
  /** A language model from `loadNgram`, or an ARPA file to read for this call. */
  lm?: NgramModel | FileSource;
  /** Gets each segment as soon as it is complete. */
  onSegment?: (segment: Segment) => void;
}

/**
 * What is said in a recording, with a time for every word. The work is done on other threads.
 *
 * @example
 * const { text } = await transcribe("talk.mp3");
 */
export async function transcribe(audio: AudioSource, options: TranscribeOptions = {}): Promise<Transcript> {
  checkTaskOptions("transcribe", options, ["model", "channel", "onSegment", ...BEAM_OPTIONS]);
  using model = useModel(options.model);
  using recording = await openRecording(audio, options);
  const decoding = await decodingOf("transcribe", options);
  return await recording.run((engine, ticket, input) => engine.transcribe(ticket, model.key, input, decoding));
}

/** Checks the options of the search, and reads its language model if that is a file. */
export async function decodingOf(task: string, options: TranscribeOptions): Promise<Decoding> {
  checkBeamOptions(task, options);
  const { beam, lm, lmWeight, wordBonus, hotwords, hotwordWeight, signal } = options;
  const model = lm === undefined || lm instanceof NgramModel ? lm : await loadNgram(lm, { signal });
  return { beam, lm: model?.data, lmWeight, wordBonus, hotwords, hotwordWeight };
}
