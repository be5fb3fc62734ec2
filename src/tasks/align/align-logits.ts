import { checkLanguage } from "../../core/language-tag.js";
import { runToEnd } from "../../engine/scheduler.js";
import { scope } from "../../tensor/scope.js";
import { parseScript } from "../../text/script.js";
import type { Transcript } from "../../text/transcript.js";
import { checkLogitsOptions, type Logits, type LogitsOptions, rowsOf } from "../logits.js";
import { alignScript } from "./aligner.js";
import { Evidence } from "./evidence.js";

/** The options of `alignLogits`. */
export interface AlignLogitsOptions extends LogitsOptions {
  /** The text's language, as a tag such as "de", for its numbers and its rules of case. The default is English. */
  language?: string;
}

/**
 * Gives every word of a text its times in the logits of a CTC model, from any runtime. The text is prose, SRT or VTT.
 *
 * @example
 * const vocabulary = Vocabulary.from(["<pad>", "H", "I"]);
 * const { segments } = alignLogits([[0, 9, 0], [0, 0, 9]], "Hi!", { vocabulary, frameSeconds: 0.02 });
 * segments[0].words[0].end; // 0.04
 */
export function alignLogits(logits: Logits, text: string, options: AlignLogitsOptions): Transcript {
  checkLogitsOptions("alignLogits", options, ["language"]);
  const { vocabulary, frameSeconds, language } = options;
  checkLanguage("alignLogits", language);
  const evidence = new Evidence(vocabulary);
  scope(() => evidence.push(rowsOf("alignLogits", logits, vocabulary.size)));
  const duration = evidence.frameCount * frameSeconds;
  return runToEnd(alignScript(parseScript(text, language, duration), evidence, { frameSeconds, language, duration }));
}
