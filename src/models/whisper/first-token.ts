import { concat } from "../../tensor/combine.js";
import { tensor } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import type { Span } from "../../text/transcript.js";
import type { LanguageScores } from "../capabilities.js";
import { readFinite } from "../read-finite.js";
import { FRAME_SECONDS } from "./features.js";
import type { WhisperModel } from "./load.js";
import { DecoderSession } from "./session.js";
import type { EncodedWindow } from "./window.js";

/** Language identification and the no-speech probability, from the logits of Whisper's first token. */
export interface FirstToken {
  readonly languages: LanguageScores;
  readonly noSpeech: number;
}

/**
 * For the whole window, and then for each span. Masking cross-attention to a span gives the scores of that span alone,
 * so one pass of the encoder and one batched step of the decoder serve them all.
 */
export async function firstTokens(
  model: WhisperModel,
  window: EncodedWindow,
  candidates: readonly string[],
  spans: readonly Span[],
): Promise<FirstToken[]> {
  const { generation, config, device } = model;
  using session = new DecoderSession(model, [window]);
  const [rows, frames] = [spans.length + 1, config.max_source_positions];
  const mask = new Float32Array(rows * frames).fill(-Infinity, frames);
  for (const [index, span] of spans.entries()) {
    const [first, last] = [span.start, span.end].map((time) => Math.min(Math.round(time / FRAME_SECONDS), frames - 1));
    mask.subarray((index + 1) * frames).fill(0, first, last + 1);
  }
  // A model that knows only English has no token for it, and then any one will do.
  const tokens = [generation.noSpeech, ...candidates.map((code) => generation.languages.get(code) ?? generation.end)];
  const values = await readFinite(
    scope(() => {
      const logits = session.logitsAfter(generation.start, tensor(mask, { shape: [rows, frames], device }));
      const chosen = logits.logSoftmax(-1).indexSelect(1, tensor(Int32Array.from(tokens), { device }));
      return concat([chosen.narrow(1, 0, 1).exp(), chosen.narrow(1, 1, candidates.length).logSoftmax(-1)], 1);
    }),
  );
  return Array.from({ length: rows }, (_, row) => {
    const [noSpeech, ...scores] = values.subarray(row * tokens.length, (row + 1) * tokens.length);
    return { noSpeech, languages: new Map(candidates.map((code, place) => [code, scores[place]])) };
  });
}
