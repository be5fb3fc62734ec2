import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { loadModel, transcribe } from "ossicle";
import { encodeWav, readAudio } from "ossicle/audio";
import { percent } from "../dist/cli/units.js";
import { readDataset } from "../dist/tasks/dataset/dataset.node.js";
import { countErrors, ratesOf } from "../dist/text/error-rate.js";
import { verbalize } from "../dist/text/reading/verbalize.js";
import { boundaryErrors, clipsOf, joined, mean, recognised, SPEAKERS } from "../test/support/aligned.ts";
import { dataPath, projectPath, workPath } from "./files.ts";
import { writeLibriSpeech } from "./parakeet.ts";
import { race } from "./race.ts";
import { FASTER_WHISPER, OSSICLE, PYTHON, WHISPER_CPP } from "./runtimes/index.ts";

const CHAPTER = "1089-134686-";

const wordErrorRate = (references: readonly string[], texts: readonly string[]): string =>
  percent(ratesOf(references.map((text, index) => countErrors(verbalize(text), verbalize(texts[index])))).wer);

async function librispeech(): Promise<{
  clips: { path: string; text: string }[];
  chapter: { path: string; text: string };
}> {
  const { examples: clips } = await readDataset(dataPath("librispeech"));
  const parts = clips.filter(({ path }) => path.includes(CHAPTER));
  const whole = joined(
    await Promise.all(parts.map(async ({ path, text }) => ({ ...(await readAudio(path)), text, words: [] }))),
  );
  writeFileSync(workPath("chapter.wav"), encodeWav(whole));
  return { clips, chapter: { path: workPath("chapter.wav"), text: whole.text } };
}

/** Greedily and in English. Ossicle's time includes word times, and the peers' does not. */
export async function raceWhisper(size: string, seconds: number, precision: string, rounds: number): Promise<void> {
  await race({
    task: "whisper",
    settings: { input: await writeLibriSpeech(seconds), size, precision },
    runtimes: [OSSICLE, FASTER_WHISPER, WHISPER_CPP],
    describeQuality: ({ length }) => `${length} characters`,
    rounds,
    warmsUp: rounds > 3,
  });
}

export async function compareWhisper(size: string): Promise<void> {
  const [name, stored] = [`openai/whisper-${size}`, workPath(`whisper-${size}.json`)];
  const { clips, chapter } = await librispeech();
  const all = [...clips, chapter];
  if (!existsSync(stored))
    writeFileSync(
      stored,
      execFileSync(PYTHON, [projectPath("reference/whisper.py"), name, ...all.map(({ path }) => path)]),
    );
  const theirs: string[] = JSON.parse(readFileSync(stored, "utf8"));

  using model = await loadModel(name);
  const ours: string[] = [];
  let equal = 0;
  for (const [index, { path }] of all.entries()) {
    ours.push((await transcribe(path, { model })).text);
    if (index === clips.length) break;
    // The fallback starts from the greedy text, so where the defaults give transformers', greedy decoding does too.
    const greedy =
      ours[index] === theirs[index] ? ours[index] : (await transcribe(path, { model, fallback: false })).text;
    if (greedy === theirs[index]) equal++;
    else console.log(`  ${path}\n    ${greedy}\n    ${theirs[index]}`);
  }
  console.log(`  The greedy text is transformers' on ${equal} of ${clips.length} clips`);
  for (const [who, texts] of Object.entries({ Ossicle: ours, transformers: theirs })) {
    const byClip = wordErrorRate(
      clips.map(({ text }) => text),
      texts,
    );
    console.log(
      `  ${who}: WER ${byClip} by clip, ${wordErrorRate([chapter.text], texts.slice(-1))} on the joined chapter`,
    );
  }
}

/** A recogniser's own word times and those from `align`, on the held-out speaker. */
export async function compareWordTimes(model = process.env.MODEL): Promise<void> {
  const clips = await clipsOf(dataPath(""), SPEAKERS.heldOut);
  for (const [label, recordings] of Object.entries({ "by clip": clips, joined: [joined(clips)] })) {
    for (const align of [false, true]) {
      const errors: number[] = [];
      for (const { samples, sampleRate, words } of recordings) {
        const { segments } = await transcribe({ samples, sampleRate }, { model, align });
        errors.push(
          ...boundaryErrors(
            ...recognised(
              segments.flatMap((segment) => segment.words),
              words,
            ),
          ),
        );
      }
      console.log(
        `  ${label}, ${align ? "with align" : "its own"}: ${mean(errors).toFixed(1)} ms on ${errors.length / 2} words`,
      );
    }
  }
}
