/** The speech whose word times are known, as the tests and the benchmarks use it. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readAudio } from "ossicle/audio";

const RATE = 16_000;
/** The constants of the refinement were chosen on the first, so figures are reported for the second. */
export const SPEAKERS = { tuning: "4406", heldOut: "4088" };
const UNSPOKEN = "THE LIGHTHOUSE KEEPER COUNTED SEVEN SHIPS BEFORE THE STORM CAME IN";

/** Each has `samples`, `sampleRate`, `text` and the reference `words`. */
export async function clipsOf(data, speaker) {
  const times = JSON.parse(readFileSync(join(data, "aligned/words.json"), "utf8"));
  const names = Object.keys(times)
    .filter((name) => name.startsWith(speaker))
    .sort();
  const clipOf = async (name) => ({
    name,
    ...(await readAudio(join(data, "aligned", name))),
    words: times[name],
    text: times[name].map(({ word }) => word).join(" "),
  });
  return Promise.all(names.map(clipOf));
}

/** The clips end to end, a sentence each. */
export function joined(clips) {
  const samples = new Float32Array(clips.reduce((total, clip) => total + clip.samples.length, 0));
  let offset = 0;
  const words = clips.flatMap((clip) => {
    const shift = offset / RATE;
    samples.set(clip.samples, offset);
    offset += clip.samples.length;
    return clip.words.map(({ word, start, end }) => ({ word, start: start + shift, end: end + shift }));
  });
  return { samples, sampleRate: RATE, words, text: clips.flatMap(({ text }) => (text ? `${text}.` : [])).join(" ") };
}

/** The same after a minute of another speaker, and with a sentence in the middle of the text that nobody says. */
export async function disturbed(data, clips) {
  const names = readdirSync(join(data, "librispeech"))
    .filter((name) => name.startsWith("121-"))
    .sort();
  const other = await Promise.all(
    names.map(async (name) => ({ ...(await readAudio(join(data, "librispeech", name))), words: [] })),
  );
  const introduction = { samples: joined(other).samples.subarray(0, 60 * RATE), words: [] };
  const middle = clips.length >> 1;
  const whole = joined([introduction, ...clips.toSpliced(middle, 0, { samples: [], words: [], text: UNSPOKEN })]);
  return { ...whole, unspokenSegment: middle };
}

/** The distance of each start and end from the reference, in milliseconds. */
export function boundaryErrors(words, reference) {
  if (words.length !== reference.length) throw new Error(`${words.length} words for ${reference.length}`);
  return words.flatMap((word, index) =>
    ["start", "end"].map((edge) => 1000 * Math.abs(word[edge] - reference[index][edge])),
  );
}

export const mean = (values) => values.reduce((total, value) => total + value) / values.length;

/** The longest run of words, in order, that both lists have, as two lists. Case and punctuation do not count. */
export function recognised(words, reference) {
  const [ours, theirs] = [words, reference].map((list) =>
    list.map(({ word }) => word.toUpperCase().replaceAll(/[^A-Z']/g, "")),
  );
  const longest = Array.from({ length: ours.length + 1 }, () => new Int32Array(theirs.length + 1));
  for (let i = ours.length - 1; i >= 0; i--) {
    for (let j = theirs.length - 1; j >= 0; j--) {
      longest[i][j] =
        ours[i] === theirs[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  const pairs = [[], []];
  for (let [i, j] = [0, 0]; i < ours.length && j < theirs.length; ) {
    if (ours[i] === theirs[j]) [words[i++], reference[j++]].map((word, side) => pairs[side].push(word));
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return pairs;
}
