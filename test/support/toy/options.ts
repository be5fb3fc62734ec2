// This folder is copied to src/models/toy/, from where its imports start.
import { text } from "../../core/options.js";

export const TOY_OPTIONS = {
  /** What it writes for all speech. */
  onlyWord: text("word", "what it writes for all speech", "one word", (word) => /^\w+$/.test(word)),
};
