import { languageTag } from "../../text/language-tag.js";

export const TEXT_OPTIONS = {
  /** The text's language, as a tag such as "de", for its numbers and its rules of case. The default is English. */
  language: languageTag("the text's language, for its numbers and its rules on case (default: en)"),
};
