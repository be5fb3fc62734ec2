import { FIXED_MODEL } from "#host/tasks/transcribe/host";
import { invalidArgument } from "../../core/errors.js";
import { type OptionsOf, toggle } from "../../core/options.js";
import type { Progress } from "../../core/task-context.js";
import { NgramModel } from "../../ctc/beam/ngram.js";
import type { AnyAudioSource, AudioSource, FileSource } from "../../media/sources/open-source.js";
import { MODEL_OPTIONS } from "../../models/architectures.js";
import { loadNgram } from "../../text/load-ngram.js";
import type { Segment, Transcript } from "../../text/transcript.js";
import type { ChosenModel, Decoding, RecognizerChoice } from "../calls.js";
import { loadSettingsOf, Model, type ModelRef, type ModelSource, useModel } from "../model.js";
import { AUDIO_OPTIONS, parseTaskOptions } from "../options.js";
import { openRecording, type RecordingOptions } from "../recording.js";

const PIPELINE_OPTIONS = {
  /** With false, audio that is not taken for speech goes to the model too, as singing must. The default is true. */
  speechDetection: toggle("give the model all audio, also what seems to be music, such as a song", true),
};

/** The options that affect the text. */
export const DECODING_OPTIONS: typeof MODEL_OPTIONS & typeof PIPELINE_OPTIONS = {
  ...MODEL_OPTIONS,
  ...PIPELINE_OPTIONS,
};

/** The options of `transcribe`. One that does not apply to the model is an error. */
export interface TranscribeOptions
  extends RecordingOptions,
    Omit<OptionsOf<typeof DECODING_OPTIONS>, "lm" | "alignModel"> {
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

const printed = new Set<string>();

/** A download of gigabytes must not pass for a hang, so a caller who follows no progress is told on standard error. */
export function printNotice({ notice }: Progress): void {
  if (notice === undefined || printed.has(notice)) return;
  printed.add(notice);
  console.warn(`ossicle: ${notice}`);
}

/** A transcript names its model, and the query of a model's URL may hold a token. */
const chosen = ({ key, name }: ModelRef): ChosenModel => ({ key, name: name.replace(/^(https?:\/\/[^?#]*).*/s, "$1") });

/** What the server asks for besides. */
interface ServerDecoding extends Pick<Decoding, "truncatesPrompt"> {
  /** For speech in the languages that `model` lacks. */
  readonly generalist?: Model;
}

/** Checks a task's options, and holds its models from one recording to the next. */
export class Transcriber implements Disposable {
  private readonly model: ModelRef | undefined;
  private readonly alignModel: ModelRef | undefined;
  private readonly generalist: ModelRef | undefined;
  readonly decoding: Decoding;
  private lm: NgramModel | undefined;

  constructor(
    task: string,
    private readonly options: TranscribeOptions,
    own: readonly string[] = [],
    { generalist, truncatesPrompt }: ServerDecoding = {},
  ) {
    const table = task === "transcribeLive" ? DECODING_OPTIONS : { ...AUDIO_OPTIONS, ...DECODING_OPTIONS };
    const parsed = parseTaskOptions(task, options, table, ["model", ...own]);
    if (parsed.translate && (parsed.align || parsed.alignModel !== undefined))
      throw invalidArgument(`${task}: align`, "left out with translate, since a translation was not spoken", true);
    const source = options.model ?? FIXED_MODEL;
    this.model = source === undefined ? undefined : useModel(source, options);
    try {
      const { alignModel } = options;
      const loadSettings = alignModel instanceof Model ? options : loadSettingsOf(options);
      this.alignModel = alignModel == null ? undefined : useModel(alignModel, loadSettings);
    } catch (error) {
      this.model?.[Symbol.dispose]();
      throw error;
    }
    this.generalist = generalist?.retain();
    this.decoding = {
      ...parsed,
      lm: undefined,
      alignModel: this.alignModel?.key,
      namesReferenceLanguage: task === "evaluate",
      truncatesPrompt,
    };
  }

  async transcribe(
    audio: AnyAudioSource,
    own: Pick<RecordingOptions, "onProgress" | "channel"> = {},
  ): Promise<Transcript> {
    const { options } = this;
    using recording = await openRecording(audio, { ...options, onProgress: options.onProgress ?? printNotice, ...own });
    const { choice, decoding } = await this.prepare();
    return await recording.run((engine, jobInfo, input) => engine.transcribe(jobInfo, choice, input, decoding));
  }

  /** What the engine needs, as plain data. It reads the language model, once. */
  async prepare(): Promise<{ choice: RecognizerChoice; decoding: Decoding }> {
    const { options, model, generalist } = this;
    const [lm, { signal }] = [options.lm ?? undefined, options];
    this.lm ??= lm === undefined || lm instanceof NgramModel ? lm : await loadNgram(lm, { signal });
    return {
      choice: model ? { ...chosen(model), generalist: generalist && chosen(generalist) } : loadSettingsOf(options),
      decoding: { ...this.decoding, lm: this.lm?.data },
    };
  }

  [Symbol.dispose](): void {
    for (const model of [this.model, this.alignModel, this.generalist]) model?.[Symbol.dispose]();
  }
}
