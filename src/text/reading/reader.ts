/** From a written word to its candidate label sequences, like a graphemic lexicon with pronunciation variants. */
import { toAscii } from "#host/core/ascii";
import { Speller } from "../../ctc/spelling.js";
import type { Vocabulary } from "../../ctc/vocabulary.js";
import { type Part, SpokenForms } from "./spoken-forms.js";

/** Pseudo-labels in a reading: a possible word boundary, and a wildcard that matches any speech. */
export const [SPACE, WILDCARD] = [-1, -2];

/** One way to say a part of a word. */
export interface Reading {
  readonly labels: readonly number[];
  /** In words, and in letters that the vocabulary has. */
  readonly text: string;
  /** Whether the vocabulary cannot spell it. */
  readonly isGuess: boolean;
}

/** For each part of a word its readings, the likeliest first. */
export type Readings = readonly (readonly Reading[])[];

/** Longer words are addresses or data, which nobody spells out. */
const MAX_WORD = 200;

export class Pronouncer {
  private readonly speller: Speller;
  private readonly forms: SpokenForms;
  private readonly known = new Map<string, Readings>();

  constructor(
    private readonly vocabulary: Vocabulary,
    language = "en",
  ) {
    this.speller = new Speller(vocabulary, language);
    this.forms = new SpokenForms(language);
  }

  read(word: string): Readings {
    if (word.length > MAX_WORD) return [[guess(word, [WILDCARD]), guess(word, [])]];
    const readings = this.known.get(word) ?? this.forms.partsOf(word).map((part) => this.readingsOf(part));
    this.known.set(word, readings);
    return readings;
  }

  private readingsOf({ written, spoken }: Part): Reading[] {
    const forms = [...new Set([written, ...spoken.map((form) => form.trim().replaceAll(/ +/g, " "))])];
    const all = forms
      .map((form) => this.speller.withSubstitutes(form))
      .map((text) => ({ text, labels: this.labelsOf(text), isGuess: false }));
    const spelt = all.filter(({ labels }) => !labels.includes(WILDCARD));
    const { labels } = all[0];
    if (spelt[0] === all[0]) return spelt;
    if (spelt.length > 0) return [...spelt, guess(written, [WILDCARD])];
    // Letters of another script sound roughly like their transliteration. A symbol may well be silent.
    const transliterated = this.labelsOf(this.speller.withSubstitutes(written.replaceAll(/[\p{L}\p{M}]+/gu, toAscii)));
    const without = (transliterated.includes(WILDCARD) ? labels : transliterated).filter((label) => label !== WILDCARD);
    return [guess(written, without), guess(written, labels)];
  }

  /** Characters that the vocabulary lacks must already have been substituted. */
  private labelsOf(text: string): number[] {
    const labels = this.speller
      .spell(text)
      .split(" ")
      .flatMap((word) => [SPACE, ...this.vocabulary.tokenise(word)])
      .map((token) => (typeof token === "number" ? token : WILDCARD));
    return labels.filter((label, place) => place > 0 && (label !== WILDCARD || labels[place - 1] !== WILDCARD));
  }
}

const guess = (text: string, labels: readonly number[]): Reading => ({ text, labels, isGuess: true });
