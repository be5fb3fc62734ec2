/** From live events to a conversation's items: one for each turn of speech. */
import { randomUUID } from "node:crypto";
import type { LiveEvent } from "../../tasks/live/events.js";
import { type Segment, shifted, spaceAfter, transcriptOf, type Warning } from "../../text/transcript.js";
import { logprobsOf, summaryOf, usageOf } from "../responses.js";
import type { SessionConfig } from "./config.js";

export type Send = (type: string, fields?: object) => void;

interface Item {
  readonly id: string;
  /** In the session's audio. */
  readonly start: number;
  readonly segments: Segment[];
  readonly warnings: Warning[];
  isSpeaking: boolean;
}

const TRANSCRIPTION = "conversation.item.input_audio_transcription";
const [LOGPROBS, PARTIALS] = ["item.input_audio_transcription.logprobs", "item.input_audio_transcription.partial"];

export const newId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll("-", "")}`;

export class Items {
  completedCount = 0;
  private open: Item | undefined;
  private previousId: string | null = null;

  constructor(
    private readonly send: Send,
    private readonly isBeta: boolean,
  ) {}

  get isOpen(): boolean {
    return this.open !== undefined;
  }

  /** `offset` is where the event's times count from. A delta cannot be taken back, so only final text makes one. */
  add(event: LiveEvent, offset: number, config: SessionConfig): void {
    const [{ segment }, detectsTurns] = [event, config.pauseSeconds !== null];
    if (!this.open && segment.text === "") return;
    const item = this.itemAt(offset + segment.start);
    const place = { item_id: item.id, content_index: 0 };
    if (detectsTurns && !item.isSpeaking) {
      item.isSpeaking = true;
      this.send("input_audio_buffer.speech_started", {
        item_id: item.id,
        audio_start_ms: Math.round(1000 * item.start),
      });
    }
    if (event.type === "partial") {
      if (config.include.includes(PARTIALS)) this.send(`${TRANSCRIPTION}.partial`, { ...place, text: segment.text });
      // The words that began it proved to be noise.
      if (detectsTurns && segment.text === "" && item.segments.length === 0) this.complete(item.start, config);
      return;
    }
    if (segment.text !== "") {
      const last = item.segments.at(-1);
      const logprobs = config.include.includes(LOGPROBS) ? logprobsOf([segment]) : undefined;
      this.send(`${TRANSCRIPTION}.delta`, {
        ...place,
        delta: (last ? spaceAfter(last.text) : "") + segment.text,
        logprobs,
      });
      item.segments.push(segment);
    }
    item.warnings.push(...event.warnings.map((warning) => shifted(warning, offset)));
    if (detectsTurns && event.endsUtterance) this.complete(offset + segment.end, config);
  }

  /** Ends the open item, or else makes an empty one. */
  complete(end: number, config: SessionConfig): void {
    const { id, start, segments, warnings, isSpeaking } = this.itemAt(end);
    const [previous_item_id, seconds] = [this.previousId, Math.max(end - start, 0)];
    const { text: transcript, ...details } = summaryOf(
      transcriptOf(segments, seconds, undefined, warnings),
      config.include.includes(LOGPROBS),
    );
    if (isSpeaking)
      this.send("input_audio_buffer.speech_stopped", {
        item_id: id,
        audio_end_ms: Math.round(1000 * (start + seconds)),
      });
    this.send("input_audio_buffer.committed", { item_id: id, previous_item_id });
    const content = [{ type: "input_audio" }];
    const item = { id, object: "realtime.item", type: "message", role: "user", status: "completed", content };
    for (const step of this.isBeta ? ["created"] : ["added", "done"])
      this.send(`conversation.item.${step}`, { item, previous_item_id });
    this.send(`${TRANSCRIPTION}.completed`, {
      item_id: id,
      content_index: 0,
      transcript,
      ...details,
      usage: usageOf(seconds),
    });
    [this.open, this.previousId] = [undefined, id];
    this.completedCount++;
  }

  discard(): void {
    this.open = undefined;
  }

  private itemAt(start: number): Item {
    this.open ??= { id: newId("item"), start, segments: [], warnings: [], isSpeaking: false };
    return this.open;
  }
}
