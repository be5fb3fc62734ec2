import { alignLogits, Vocabulary } from "ossicle";

export const LETTERS = Vocabulary.from(["<pad>", "|", ..."ABCDEFGHIJKLMNOPQRSTUVWXYZ'"]);
export const FRAME_SECONDS = 0.02;
export const wordsOf = ({ segments }) => segments.flatMap(({ words }) => words);

/**
 * Logits as a CTC model gives them for speech: a spike for each letter, two blanks after it, and a delimiter after each
 * word. A number in the text is a pause in seconds. `spikes` has each word's first and last spike, in seconds.
 */
export function speak(text, vocabulary = LETTERS) {
  const [path, spikes] = [[0, 0, 0, 0, 0], []];
  const delimiter = Math.max(vocabulary.tokens.indexOf("|"), 0);
  for (const word of text.split(" ")) {
    if (Number(word)) {
      for (let frame = 0; frame < word / FRAME_SECONDS; frame++) path.push(0);
      continue;
    }
    const start = path.length * FRAME_SECONDS;
    for (const letter of word) path.push(vocabulary.tokens.indexOf(letter), 0, 0);
    spikes.push({ word, start, end: (path.length - 2) * FRAME_SECONDS });
    path.push(delimiter, 0);
  }
  const logits = new Float32Array(path.length * vocabulary.size);
  for (const [frame, label] of path.entries()) logits[frame * vocabulary.size + label] = 12;
  return { logits, spikes };
}

export function alignSpoken(speech, text, { vocabulary = LETTERS, ...options } = {}) {
  const { logits, spikes } = speak(speech, vocabulary);
  const result = alignLogits(logits, text, { vocabulary, frameSeconds: FRAME_SECONDS, ...options });
  return { ...result, spikes, words: wordsOf(result), codes: result.warnings.map(({ code }) => code) };
}

/** Seeded nonsense in capitals, which seldom repeats itself. */
export function babble(wordCount, seed) {
  let state = seed;
  const below = (limit) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % limit;
  };
  const letter = () => "EEETTAAOOINNSHRDLUCMFWYPGBVK"[below(28)];
  return Array.from({ length: wordCount }, () => Array.from({ length: 2 + below(6) }, letter).join(""));
}
