/** Rule-based sentence splitting. `Intl.Segmenter` would split at each title, initial and line break. */
import { ABBREVIATIONS } from "./reading/english.js";

export interface Token {
  /** Without any note in brackets, as in "word[1]". */
  readonly spokenText: string;
  /** Its offsets in the text. */
  readonly start: number;
  readonly end: number;
}

const SENTENCE_END = /[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\p{Pi}"'_*]*$/u;
/** French sets a closing quotation mark apart. */
const CLOSING_MARKS = /^[\p{Pe}\p{Pf}]{1,8}$/u;

export const endsSentence = (word: string): boolean => SENTENCE_END.test(word.slice(-8)) && !isAbbreviation(word);

/** Titles, and initials other than the word "I". */
function isAbbreviation(word: string): boolean {
  const bare = /^\p{P}{0,8}([\p{L}.]{1,8})\.$/u.exec(word)?.[1] ?? "";
  return ABBREVIATIONS.has(bare.toLowerCase()) || /^(?!I$)\p{Lu}(\.\p{Lu})*$/u.test(bare);
}

export function sentencesOf<Word extends Token>(text: string, tokens: readonly Word[], language: string): Word[][] {
  // Prose may be wrapped anywhere. A text with next to no full stops has only its lines to go by.
  const stopCount = tokens.filter(({ spokenText }) => endsSentence(spokenText)).length;
  const lineBreak = stopCount < text.split(/\n+/).length / 8 ? /\n/ : /\n\s*\n/;
  const [hasCapitals, isEnglish] = [/\p{Lu}/u.test(text), /^en\b/i.test(language)];

  function stopsBetween(last: string, next: string): boolean {
    const continues = hasCapitals && /^\p{P}{0,8}\p{Ll}/u.test(next) && !/[。！？]/.test(last);
    // "No. 5", and the ordinal in "3. Mai".
    const isLabel =
      (/^(no|nr|fig|vol|ch|pp?)\.$/i.test(last) && /^\d/.test(next)) || (!isEnglish && /^\d\d?\.$/.test(last));
    return endsSentence(last) && !continues && !isLabel && !CLOSING_MARKS.test(next);
  }

  const sentences: Word[][] = [];
  let last = "";
  tokens.forEach((token, index) => {
    if (
      index === 0 ||
      lineBreak.test(text.slice(tokens[index - 1].end, token.start)) ||
      stopsBetween(last, token.spokenText)
    )
      sentences.push([]);
    sentences[sentences.length - 1].push(token);
    if (!CLOSING_MARKS.test(token.spokenText)) last = token.spokenText;
  });
  return sentences;
}
