import { NgramModel } from "../ctc/beam/ngram.js";
import { BEAM_OPTIONS, type BeamOptions, checkBeamOptions } from "../ctc/beam/options.js";
import type { AudioSource, FileSource } from "../media/open-feed.js";
import { loadNgram } from "../text/load-ngram.js";
import type { Segment, Transcript } from "../text/transcript.js";
import { DEFAULT_MODELS } from "./default-model.js";
import type { Callbacks, Decoding } from "./engine/protocol.js";
import { checkTaskOptions, formOf, Model, type ModelSource, type ModelUse, useModel } from "./model.js";
import { type ListenOptions, openRecording } from "./recording.js";
import { checkWhisperOptions, WHISPER_OPTIONS, type WhisperOptions } from "./whisper/options.js";

/** The options of `transcribe`. One that does not apply to the model is an error. */
export interface TranscribeOptions extends ListenOptions, Omit<BeamOptions, "lm">, WhisperOptions {
  /** The CTC model for `align`, which naming one implies. The default knows only English. */
  alignModel?: ModelSource;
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
  using transcriber = new Transcriber("transcribe", options, ["onSegment"]);
  return await transcriber.transcribe(audio);
}

/** Checks a task's options, and holds its models from one recording to the next. */
export class Transcriber implements Disposable {
  private readonly model: ModelUse;
  private readonly alignModel: ModelUse | undefined;
  private lm: NgramModel | undefined;

  constructor(
    task: string,
    private readonly options: TranscribeOptions,
    own: readonly string[] = [],
  ) {
    checkTaskOptions(task, options, ["model", "channel", "alignModel", ...BEAM_OPTIONS, ...WHISPER_OPTIONS, ...own]);
    checkBeamOptions(task, options);
    checkWhisperOptions(task, options);
    this.model = useModel(options.model ?? DEFAULT_MODELS.whisper, options);
    try {
      const { alignModel } = options;
      const form = alignModel instanceof Model ? options : formOf(options);
      this.alignModel = alignModel === undefined ? undefined : useModel(alignModel, form);
    } catch (error) {
      this.model[Symbol.dispose]();
      throw error;
    }
  }

  async transcribe(audio: AudioSource, callbacks: Callbacks = {}): Promise<Transcript> {
    const { options, model, alignModel } = this;
    using recording = await openRecording(audio, { ...options, ...callbacks });
    const { lm, signal } = options;
    this.lm ??= lm === undefined || lm instanceof NgramModel ? lm : await loadNgram(lm, { signal });
    const plain = Object.fromEntries([...BEAM_OPTIONS, ...WHISPER_OPTIONS].map((name) => [name, options[name]]));
    const decoding: Decoding = { ...plain, lm: this.lm?.data, alignModel: alignModel?.key };
    return await recording.run((engine, ticket, input) => engine.transcribe(ticket, model.key, input, decoding));
  }

  [Symbol.dispose](): void {
    this.model[Symbol.dispose]();
    this.alignModel?.[Symbol.dispose]();
  }
}
