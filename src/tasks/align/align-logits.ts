import { type OptionsOf, parseOptions } from "../../core/options.js";
import { runToEnd } from "../../core/steps.js";
import { scope } from "../../tensor/scope.js";
import { parseScript } from "../../text/script.js";
import type { Transcript } from "../../text/transcript.js";
import { checkLogitsOptions, type Logits, type LogitsOptions, rowsOf } from "../logits/input.js";
import { alignScript } from "./aligner.js";
import { Emissions } from "./emissions.js";
import { TEXT_OPTIONS } from "./options.js";

/** The options of `alignLogits`. */
export interface AlignLogitsOptions extends LogitsOptions, OptionsOf<typeof TEXT_OPTIONS> {}

/**
 * Gives every word of a text its times in the logits of a CTC model, from any runtime. The text is prose, SRT or VTT.
 *
 * @example
 * const vocabulary = Vocabulary.from(["<pad>", "H", "I"]);
 * const { segments } = alignLogits([[0, 9, 0], [0, 0, 9]], "Hi!", { vocabulary, frameSeconds: 0.02 });
 * segments[0].words[0].end; // 0.04
 */
export function alignLogits(logits: Logits, text: string, options: AlignLogitsOptions): Transcript {
  checkLogitsOptions("alignLogits", options, Object.keys(TEXT_OPTIONS));
  const { vocabulary, frameSeconds } = options;
  const { language } = parseOptions("alignLogits", TEXT_OPTIONS, options);
  const emissions = new Emissions(vocabulary);
  scope(() => emissions.push(rowsOf("alignLogits", logits, vocabulary.size)));
  const duration = emissions.frameCount * frameSeconds;
  return runToEnd(alignScript(parseScript(text, language, duration), emissions, { frameSeconds, language, duration }));
}
