/** Seeded mixes of read speech with what real recordings have around it, and the runs of words lost or invented. */
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { diffArrays } from "diff";
import { readAudio } from "ossicle/audio";
import { joinArrays } from "../../dist/core/arrays.js";
import { readDataset } from "../../dist/tasks/dataset/dataset.node.js";
import { normalisedWords } from "../../dist/text/error-rate.js";
import { verbalize } from "../../dist/text/reading/verbalize.js";
import { clipsOf, joined, SPEAKERS } from "./aligned.ts";
import { Random } from "./random.ts";

export const RATE = 16_000;
/** Fewer words in a row are a model's usual slips. */
const RUN = 4;

export const readSamples = async (path) => (await readAudio(path, { sampleRate: RATE })).samples;

export async function readClips(data, folder, isWanted = (_name) => true) {
  const clips = [];
  for (const { path, text } of (await readDataset(join(data, folder))).examples)
    if (isWanted(basename(path))) clips.push({ name: basename(path), text, samples: await readSamples(path) });
  return clips;
}

/** Of a clip of the test data, by its name. */
export const languageOf = (name) => /^(?:fleurs-)?([a-z]{2})-/.exec(name)?.[1] ?? "en";
export const isEuropean = (name) => /^(fleurs|it|nl|pl|ru)-/.test(name);

/** Parts without a `text` are sound that is not speech. */
export function joinParts(parts) {
  const samples = joinArrays(
    Float32Array,
    parts.map((part) => part.samples),
  );
  return { samples, sampleRate: RATE, text: parts.flatMap(({ text }) => text ?? []).join(" ") };
}

const rms = (samples) => Math.sqrt(samples.reduce((total, sample) => total + sample * sample, 0) / samples.length);
export const scaled = (samples, decibels) => samples.map((sample) => sample * 10 ** (decibels / 20));
export const silence = (seconds) => ({ samples: new Float32Array(Math.round(seconds * RATE)) });

export const repeatedTo = (samples, length) =>
  Float32Array.from({ length }, (_, index) => samples[index % samples.length]);

/** `seconds` of a sound, looped, at `decibels` from the usual level of speech. */
export function excerpt(sound, seconds, decibels = 0, from = 0) {
  const gain = (0.06 * 10 ** (decibels / 20)) / rms(sound);
  const length = Math.round(seconds * RATE);
  return { samples: Float32Array.from({ length }, (_, index) => gain * sound[(from + index) % sound.length]) };
}

export async function readMaterial(data) {
  const sounds = { music: [], noise: [] };
  for (const name of readdirSync(join(data, "sounds"))
    .filter((each) => each.endsWith(".ogg"))
    .sort())
    sounds[name.startsWith("music") ? "music" : "noise"].push(await readSamples(join(data, "sounds", name)));
  return {
    ...sounds,
    chapter: joined(await clipsOf(data, SPEAKERS.heldOut)),
    speech: await readClips(data, "librispeech"),
    european: await readClips(data, "languages", isEuropean),
  };
}

/** Each kind gives the parts of a recording. */
function kindsOf({ speech, european, music, noise }, random) {
  const short = speech.filter(({ samples }) => samples.length < 12 * RATE);
  const sentences = (count) => random.shuffled(short).slice(0, count);
  const sound = (kind, seconds, decibels = random.uniform(-8, 3)) => {
    const chosen = random.pick(kind);
    return excerpt(chosen, seconds, decibels, Math.floor(random.uniform(0, chosen.length)));
  };
  const hiss = (seconds) => ({ samples: silence(seconds).samples.map(() => random.uniform(-5e-4, 5e-4)) });
  const around = (between) => sentences(3).flatMap((clip, index) => (index > 0 ? [between(), clip] : clip));
  return {
    pause: () => around(() => random.pick([silence, hiss])(random.uniform(3, 12))),
    "music break": () => around(() => sound(music, random.uniform(4, 15))),
    "music bed": () => {
      const voice = joinParts([silence(random.uniform(2, 8)), ...around(() => silence(random.uniform(0, 4)))]);
      const { samples: bed } = sound(music, voice.samples.length / RATE, random.uniform(-20, -10));
      return [{ ...voice, samples: voice.samples.map((sample, index) => sample + bed[index]) }];
    },
    "quiet speaker": () => {
      const quiet = random.pick([0, 1, 2]);
      const soften = (clip) => ({ ...clip, samples: scaled(clip.samples, random.uniform(-26, -16)) });
      return sentences(3).map((clip, index) => (index === quiet ? soften(clip) : clip));
    },
    "noisy opening": () => [sound(noise, random.uniform(10, 35)), ...sentences(2)],
    "music opening": () => [sound(music, random.uniform(10, 35)), ...sentences(2)],
    "languages in turn": () => random.shuffled(european).slice(0, 3),
  };
}

/** 30 s of a chapter from any offset. `slack` counts the words at each end that the cut may have damaged. */
function cutOf({ chapter: { samples, words } }, random) {
  const from = Math.floor(random.uniform(0, samples.length - 30 * RATE));
  const touched = words.filter(({ start, end }) => end > from / RATE && start < from / RATE + 30);
  const text = touched.map(({ word }) => word).join(" ");
  return { samples: samples.slice(from, from + 30 * RATE), sampleRate: RATE, text, slack: 1 };
}

/** The kinds take turns. `languages` is false for a model that knows only English. */
export function* mixesOf(material, seed, count, { languages = true } = {}) {
  const random = new Random(seed);
  const makers = Object.entries(kindsOf(material, random))
    .filter(([kind]) => languages || kind !== "languages in turn")
    .map(([kind, parts]) => () => ({ kind, ...joinParts(parts()) }));
  makers.push(() => ({ kind: "30 s cut", ...cutOf(material, random) }));
  for (let index = 0; index < count; index++) yield makers[index % makers.length]();
}

/**
 * The places where the words fall short of the reference by four or more, or exceed it by as many, between two that
 * match. Substitutions are neither. `words` have times, and so each place has.
 */
export function runsOf({ text, slack = 0 }, words) {
  const spoken = (written) => normalisedWords(verbalize(written));
  const recognised = words.flatMap((word) => spoken(word.word).map((said) => ({ ...word, said })));
  const changes = diffArrays(
    spoken(text),
    recognised.map(({ said }) => said),
  );
  const runs = [];
  let [missing, first, next] = [[], 0, 0];
  for (const [index, { added, removed, value }] of [...changes, { value: [] }].entries()) {
    if (removed) missing.push(...value);
    else if (added) next += value.length;
    else {
      const extra = recognised.slice(first, next).map(({ said }) => said);
      const outside = first === 0 || index === changes.length ? slack : 0;
      const place = { start: recognised[first - 1]?.start ?? 0, end: recognised[next]?.end ?? Infinity };
      if (missing.length - outside - extra.length >= RUN) runs.push({ fault: "lost", words: missing, ...place });
      if (extra.length - missing.length >= RUN) runs.push({ fault: "invented", words: extra, ...place });
      next += value.length;
      [missing, first] = [[], next];
    }
  }
  return runs;
}

export const isWarned = (run, warnings) => warnings.some(({ start, end }) => start <= run.end && end >= run.start);
