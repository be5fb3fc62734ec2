/** The options that tasks act on too. A row of the registry lists those that its model takes. */
import { resource, toggle } from "../core/options.js";
import { languageTags } from "../text/language-tag.js";

export const LANGUAGE_OPTIONS = {
  /** What is spoken, as a tag such as "de", or the candidates, as in "de,en". By default it may be any language. */
  language: languageTags("what is spoken, or candidates such as de,en (default: any)"),
  /** Whether the text is translated into English. */
  translate: toggle("write the text in English"),
};

export const ALIGN_OPTIONS = {
  /** Whether a CTC model gives the words their times, which is slower and more exact. */
  align: toggle("take exact word times from a CTC model"),
  alignModel: resource<unknown>("name", "that model, for speech that is not English"),
};
