import { checkChoice } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { languageTagsOf } from "../../core/language-tag.js";
import { NgramModel } from "../../ctc/beam/ngram.js";
import { type BeamOptions, checkBeamOptions } from "../../ctc/beam/options.js";
import type { AudioSource, FileSource } from "../../media/open-feed.js";
import { ARCHITECTURES, MODEL_OPTIONS, type ModelOptions } from "../../models/registry.js";
import { loadNgram } from "../../text/load-ngram.js";
import type { Segment, Transcript } from "../../text/transcript.js";
import type { Decoding } from "../calls.js";
import { DEFAULT_MODELS } from "../default-model.js";
import { checkTaskOptions, formOf, Model, type ModelSource, type ModelUse, useModel } from "../model.js";
import { type ListenOptions, openRecording } from "../recording.js";

/** The options of `transcribe`. One that does not apply to the model is an error. */
export interface TranscribeOptions extends ListenOptions, Omit<BeamOptions, "lm">, ModelOptions {
  /** The CTC model for `align`, which naming one implies. The default knows only English. */
  alignModel?: ModelSource;
  /** A language model from `loadNgram`, or an ARPA file to read for this call. */
  lm?: NgramModel | FileSource;
  /** With false, sound that is not taken for speech goes to the model too, as singing must. The default is true. */
  speechDetection?: boolean;
  /** Gets each segment as soon as it is complete. */
  onSegment?: (segment: Segment) => void;
}

/** Those that decide the text. */
export const DECODING_OPTIONS = [...MODEL_OPTIONS, "speechDetection"];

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
  readonly language: readonly string[] | undefined;
  private readonly decoding: Decoding;
  private lm: NgramModel | undefined;

  constructor(
    task: string,
    private readonly options: TranscribeOptions,
    own: readonly string[] = [],
  ) {
    checkTaskOptions(task, options, ["model", "channel", ...DECODING_OPTIONS, ...own]);
    checkBeamOptions(task, options);
    for (const { checkOptions } of ARCHITECTURES) checkOptions?.(task, options);
    checkChoice(`${task}: speechDetection`, options.speechDetection ?? true, [true, false]);
    if (options.translate && (options.align || options.alignModel !== undefined))
      throw invalidArgument(`${task}: align`, "left out with translate, since a translation was not spoken", true);
    this.language = options.language === undefined ? undefined : languageTagsOf(task, options.language);
    this.model = useModel(options.model ?? DEFAULT_MODELS.whisper, options);
    try {
      const { alignModel } = options;
      const form = alignModel instanceof Model ? options : formOf(options);
      this.alignModel = alignModel === undefined ? undefined : useModel(alignModel, form);
    } catch (error) {
      this.model[Symbol.dispose]();
      throw error;
    }
    const plain = Object.entries(options).filter(([name]) => DECODING_OPTIONS.includes(name));
    this.decoding = {
      ...Object.fromEntries(plain),
      hotwords: options.hotwords?.slice(),
      language: this.language,
      namesReferenceLanguage: task === "evaluate",
      alignModel: this.alignModel?.key,
    };
  }

  async transcribe(audio: AudioSource, own: Pick<ListenOptions, "onProgress" | "channel"> = {}): Promise<Transcript> {
    const { options, model } = this;
    using recording = await openRecording(audio, { ...options, ...own });
    const { lm, signal } = options;
    this.lm ??= lm === undefined || lm instanceof NgramModel ? lm : await loadNgram(lm, { signal });
    const decoding = { ...this.decoding, lm: this.lm?.data };
    return await recording.run((engine, ticket, input) => engine.transcribe(ticket, model.key, input, decoding));
  }

  [Symbol.dispose](): void {
    this.model[Symbol.dispose]();
    this.alignModel?.[Symbol.dispose]();
  }
}
