/** The routes that take a recording. */
import { parse } from "node:path";
import { choice, numberBetween, toggle } from "../core/options.js";
import type { Progress, TaskContext } from "../core/task-context.js";
import { align } from "../tasks/align/align.js";
import { TEXT_OPTIONS } from "../tasks/align/options.js";
import { AUDIO_OPTIONS, DATASET_OPTIONS } from "../tasks/options.js";
import { DECODING_OPTIONS } from "../tasks/transcribe/transcribe.js";
import { SUBTITLE_OPTIONS } from "../text/formats.js";
import { type Segment, spaceAfter, type Transcript } from "../text/transcript.js";
import { ApiError, invalidField, toApiError, tooLong } from "./errors.js";
import { EventStream } from "./event-stream.js";
import { hintsOf } from "./hints.js";
import { FILE_FORMATS, type FileFormat, fileResponse, logprobsOf, summaryOf, usageOf, verboseOf } from "./responses.js";
import type { RequestContext, Service } from "./service.js";
import { readUpload, type Upload } from "./upload.js";

type Task = "transcribe" | "translate";
type Transcribe = (follow?: { onStart?(): void; onSegment?(segment: Segment): void }) => Promise<Transcript>;

const RESPONSE_OPTIONS = {
  responseFormat: choice(["json", "verbose_json", ...(Object.keys(FILE_FORMATS) as FileFormat[])], "of the answer"),
  ...SUBTITLE_OPTIONS,
};
const TRANSCRIPTION_OPTIONS = {
  stream: toggle("send the text as it comes"),
  temperature: numberBetween(0, 2, "has no effect"),
  speechDetection: DECODING_OPTIONS.speechDetection,
  ...AUDIO_OPTIONS,
};
const GRANULARITIES = ["word", "segment"];

/** A streamed answer starts once the audio and the model are open, so that most errors still get their status. */
export function transcriptions(context: RequestContext, service: Service, task: Task): Promise<Response> {
  return new Promise((respond, reject) => transcribeUpload(context, service, task, respond).catch(reject));
}

async function transcribeUpload(
  context: RequestContext,
  service: Service,
  task: Task,
  respond: (response: Response) => void,
): Promise<void> {
  using upload = await readUpload(context.env.incoming, service.settings);
  const { fields } = upload;
  const { stream, speechDetection, channel } = fields.options(TRANSCRIPTION_OPTIONS);
  const withLogprobs = fields.list("include").includes("logprobs");
  const write = writerFor(upload, task, (transcript) => ({
    ...summaryOf(transcript, withLogprobs),
    usage: usageOf(transcript.duration),
  }));
  const [model, language, prompt] = ["model", "language", "prompt"].map((name) => fields.text(name));
  const [languages, keywords] = ["languages", "keywords"].map((name) => fields.list(name));
  const hints = {
    ...hintsOf({ model, language, languages, prompt, keywords }),
    translate: task === "translate" || undefined,
  };

  const transcribe: Transcribe = async ({ onStart, onSegment } = {}) => {
    const options = { ...limited(context, service, onStart), speechDetection, channel, onSegment };
    using transcriber = service.models.transcriber(hints, options, ["onSegment"]);
    const transcript = await transcriber.transcribe(upload.audio);
    service.metrics.countAudio(task, transcript.duration);
    return transcript;
  };
  if (stream) await streamed(transcribe, withLogprobs, service, respond);
  else respond(write(await transcribe()));
}

async function streamed(
  transcribe: Transcribe,
  withLogprobs: boolean,
  { onFault }: Service,
  respond: (response: Response) => void,
): Promise<void> {
  const events = new EventStream();
  let [hasStarted, space] = [false, ""];
  function onStart(): void {
    hasStarted = true;
    respond(events.response);
  }
  function onSegment(segment: Segment): void {
    const logprobs = withLogprobs ? logprobsOf([segment]) : undefined;
    events.send({ type: "transcript.text.delta", delta: space + segment.text, logprobs });
    space = spaceAfter(segment.text);
  }
  try {
    events.send({ type: "transcript.text.done", ...summaryOf(await transcribe({ onStart, onSegment }), withLogprobs) });
  } catch (error) {
    if (!hasStarted) throw error;
    events.send({ type: "error", error: toApiError(error, onFault) });
  }
  events.end();
}

export async function alignments(context: RequestContext, service: Service): Promise<Response> {
  using upload = await readUpload(context.env.incoming, service.settings);
  const { fields } = upload;
  const { encoding, ...options } = fields.options({ ...DATASET_OPTIONS, ...TEXT_OPTIONS, ...AUDIO_OPTIONS });
  const [text, write] = [fields.text("text", encoding), writerFor(upload, "align", (transcript) => transcript)];
  if (text === undefined) throw invalidField("text", "what is said, as text or as a file of text or subtitles");
  const model = service.models.aligner(fields.text("model"));
  const transcript = await align(upload.audio, text, { ...options, ...limited(context, service), model });
  service.metrics.countAudio("align", transcript.duration);
  const [warning] = transcript.warnings;
  // Subtitles with wrong times would pass for good ones. JSON has the warning in it.
  const isFile = fields.text("response_format")?.endsWith("json") === false;
  if (isFile && warning?.code === "TEXT_MISMATCH") throw new ApiError(422, "text_mismatch", warning.message, "text");
  return write(transcript);
}

/** Checks the fields that shape the answer, before any work is done. */
function writerFor(
  { fields, audio }: Upload,
  task: string,
  jsonOf: (transcript: Transcript) => object,
): (transcript: Transcript) => Response {
  const { responseFormat: format = "json", maxLineChars } = fields.options(RESPONSE_OPTIONS);
  const granularities = fields.list("timestamp_granularities").flatMap((list) => list.split(","));
  if (granularities.some((each) => !GRANULARITIES.includes(each)))
    throw invalidField("timestamp_granularities", '"word", "segment" or both');
  if (format === "json") return (transcript) => Response.json(jsonOf(transcript));
  if (format === "verbose_json") return (transcript) => Response.json(verboseOf(transcript, task, granularities));
  const name = parse(audio.info.name).name || undefined;
  return (transcript) => fileResponse(transcript, format, { maxLineChars, name });
}

/** Stops a task when its client leaves, and when its audio states or reaches a length past the limit. */
function limited({ req: request }: RequestContext, { settings }: Service, onStart?: () => void): TaskContext {
  function onProgress({ stage, done, total = done }: Progress): void {
    if (stage !== "transcribe") return;
    if (total > settings.maxSeconds) throw tooLong(settings.maxSeconds);
    onStart?.();
  }
  return { signal: request.raw.signal, onProgress };
}
