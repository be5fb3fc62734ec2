/** The events that a client of OpenAI's Realtime API sends to a transcription session, in its present and beta forms. */
import * as v from "valibot";
import { ApiError } from "../errors.js";

const texts = v.nullish(v.array(v.string()));
const transcription = v.nullish(
  v.object({
    model: v.nullish(v.string()),
    language: v.nullish(v.string()),
    languages: texts,
    prompt: v.nullish(v.string()),
    keywords: texts,
  }),
);
const turnDetection = v.nullish(
  v.object({
    type: v.optional(v.picklist(["server_vad", "semantic_vad"])),
    silence_duration_ms: v.optional(v.number()),
  }),
);
const format = v.object({
  type: v.optional(v.picklist(["audio/pcm", "audio/pcmu", "audio/pcma"]), "audio/pcm"),
  rate: v.optional(v.pipe(v.number(), v.integer(), v.minValue(8000), v.maxValue(192_000))),
});
const session = v.object({
  audio: v.optional(
    v.object({
      input: v.optional(v.object({ format: v.optional(format), transcription, turn_detection: turnDetection })),
    }),
  ),
  include: texts,
  input_audio_format: v.optional(v.picklist(["pcm16", "g711_ulaw", "g711_alaw"])),
  input_audio_transcription: transcription,
  turn_detection: turnDetection,
});
const base64 = v.pipe(
  v.string(),
  v.check((text) => !/[^\w+/-]/.test(text.replace(/={1,2}$/, "")), "Expected base64"),
);

const NOT_SUPPORTED =
  "This server only transcribes. It takes session.update, and input_audio_buffer.append, commit and clear";

const clientEvent = v.variant(
  "type",
  [
    v.object({ type: v.picklist(["session.update", "transcription_session.update"]), session }),
    v.object({ type: v.literal("input_audio_buffer.append"), audio: base64 }),
    v.object({ type: v.picklist(["input_audio_buffer.commit", "input_audio_buffer.clear"]) }),
  ],
  NOT_SUPPORTED,
);

export type ClientEvent = v.InferOutput<typeof clientEvent>;
export type SessionUpdate = v.InferOutput<typeof session>;

const MAX_MESSAGE_LENGTH = 300;

export function parseJson(message: string): unknown {
  try {
    return JSON.parse(message);
  } catch {
    throw new ApiError(400, "invalid_json", "Each message must be one event in JSON, with its audio in base64.");
  }
}

export function parseEvent(json: unknown): ClientEvent {
  const { success, output, issues } = v.safeParse(clientEvent, json, { abortEarly: true });
  if (success) return output;
  const param = v.getDotPath(issues[0]);
  throw new ApiError(
    400,
    "invalid_value",
    `${param ?? "event"}: ${issues[0].message.slice(0, MAX_MESSAGE_LENGTH)}.`,
    param,
  );
}
