/** A session's configuration, and how the protocol's two versions write it. */
import { clamp } from "../../core/arrays.js";
import type { PcmEncoding } from "../../media/pcm.js";
import { PAUSE_SECONDS } from "../../tasks/live/options.js";
import type { HintFields } from "../hints.js";
import type { SessionUpdate } from "./client-events.js";

const FORMATS = [
  { type: "audio/pcm", betaName: "pcm16", encoding: "s16le", rate: 24_000 },
  { type: "audio/pcmu", betaName: "g711_ulaw", encoding: "mulaw", rate: 8000 },
  { type: "audio/pcma", betaName: "g711_alaw", encoding: "alaw", rate: 8000 },
] as const;

export interface SessionConfig {
  readonly format: {
    readonly type: string;
    readonly betaName: string;
    readonly encoding: PcmEncoding;
    readonly rate: number;
  };
  readonly transcription: HintFields;
  /** The quiet that ends a turn. With `null`, only a commit does. */
  readonly pauseSeconds: number | null;
  readonly include: readonly string[];
}

export const initialConfig = (model = "whisper-1"): SessionConfig => ({
  format: FORMATS[0],
  transcription: { model },
  pauseSeconds: PAUSE_SECONDS.default,
  include: [],
});

/** What an update leaves out stays as it is. */
export function updatedConfig(config: SessionConfig, update: SessionUpdate): SessionConfig {
  const {
    format: asked,
    transcription = update.input_audio_transcription,
    turn_detection: detection = update.turn_detection,
  } = update.audio?.input ?? {};
  const format = FORMATS.find(({ type, betaName }) => type === asked?.type || betaName === update.input_audio_format);
  const { silence_duration_ms: silence = 1000 * (config.pauseSeconds ?? PAUSE_SECONDS.default) } = detection ?? {};
  const isManual = detection === null || (detection === undefined && config.pauseSeconds === null);
  return {
    format: format ? { ...format, rate: asked?.rate ?? format.rate } : config.format,
    transcription: { ...config.transcription, ...transcription },
    pauseSeconds: isManual ? null : clamp(silence / 1000, PAUSE_SECONDS.min, PAUSE_SECONDS.max),
    include: update.include === undefined ? config.include : (update.include ?? []),
  };
}

export function sessionObject(id: string, config: SessionConfig, isBeta: boolean): object {
  const { format, transcription, pauseSeconds, include } = config;
  const turn_detection = pauseSeconds && { type: "server_vad", silence_duration_ms: Math.round(1000 * pauseSeconds) };
  const common = { id, object: "realtime.transcription_session", include };
  if (isBeta)
    return { ...common, input_audio_format: format.betaName, input_audio_transcription: transcription, turn_detection };
  const input = { format: { type: format.type, rate: format.rate }, transcription, turn_detection };
  return { ...common, type: "transcription", audio: { input } };
}
