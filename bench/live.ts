/** The delays, errors and memory of `transcribeLive`, with audio pushed in real time. */
import { writeFileSync } from "node:fs";
import { engineMemory, setThreads, transcribe, type Word } from "ossicle";
import { joinArrays } from "../dist/core/arrays.js";
import { countErrors, normalisedWords } from "../dist/text/error-rate.js";
import { verbalize } from "../dist/text/reading/verbalize.js";
import { clipsOf, joined, recognised, SPEAKERS } from "../test/support/aligned.ts";
import { joinParts, RATE, readClips, repeatedTo } from "../test/support/mixes.ts";
import { dataPath, workPath } from "./files.ts";
import { THREADS } from "./race.ts";
import { openBenchPage } from "./runtimes/open-page.ts";
import { feedInRealTime, type TimedEvent } from "./runtimes/page/feed.ts";
import type { PageCalls } from "./runtimes/page/main.ts";

declare const bench: PageCalls;

const HOUR = 3600;
const PAUSE_SECONDS = 0.5;
/** How far a shown word may lie from the reference's and still be taken for it. */
const SLACK_SECONDS = 0.5;

const chapter = async () => joined(await clipsOf(dataPath(""), SPEAKERS.heldOut));

/** With the default model, and so with language identification. With `besideFile`, an hour's file runs meanwhile. */
export async function measureLive(besideFile = false): Promise<void> {
  setThreads(THREADS);
  const [recording, events, done] = [await chapter(), [] as TimedEvent[], new AbortController()];
  const { text } = await transcribe({ samples: recording.samples, sampleRate: RATE });
  const hour = { samples: repeatedTo(recording.samples, besideFile ? HOUR * RATE : 0), sampleRate: RATE };
  transcribe(hour, { signal: done.signal }).catch(() => {});
  await feedInRealTime(recording.samples, undefined, (event) => events.push(event));
  done.abort();
  report(recording, events, text);
}

export async function measureLiveInChromium(): Promise<void> {
  const recording = await chapter();
  writeFileSync(workPath("live.f32"), recording.samples);
  await using opened = await openBenchPage("live", "openai/whisper-tiny");
  const job = { samples: "/peers/work/live.f32", threads: THREADS };
  const { events, text } = await opened.page.evaluate((given) => bench.live(given), job);
  report(recording, events, text);
}

/** The LibriSpeech clips end to end, looped for an hour. The error rate is that of the round that ends it. */
export async function measureLiveHour(): Promise<void> {
  setThreads(THREADS);
  const { samples, text } = joinParts(await readClips(dataPath(""), "librispeech"));
  const [words, seconds] = [[] as string[], samples.length / RATE];
  const first = samples.length - ((HOUR * RATE) % samples.length);
  const rotated = joinArrays(Float32Array, [samples.subarray(first), samples.subarray(0, first)]);
  const timer = setInterval(async () => {
    const [rss, heap] = [process.memoryUsage.rss(), (await engineMemory()).liveBytes];
    console.log(`  ${(rss / 1e6).toFixed(0)} MB resident, ${(heap / 1e6).toFixed(0)} MB of tensors`);
  }, 300_000);
  const onEvent = ({ type, segment }: TimedEvent): void => {
    if (type === "final") words.push(...segment.words.flatMap(({ word, end }) => (end > HOUR - seconds ? word : [])));
  };
  await feedInRealTime(rotated, undefined, onEvent, HOUR);
  clearInterval(timer);
  reportErrors(text, words.join(" "), (await transcribe({ samples, sampleRate: RATE })).text);
}

function report(reference: { words: Word[]; text: string }, events: readonly TimedEvent[], fileText: string): void {
  const spelling = ({ word }: Word): string => normalisedWords(word).join("");
  const wordsOf = (type?: string) =>
    events.flatMap((event) =>
      event.type === (type ?? event.type) ? event.segment.words.map((word) => ({ ...word, at: event.at })) : [],
    );
  const [shown, finals] = [wordsOf(), wordsOf("final")];
  const [ours, theirs]: (Word & { at: number })[][] = recognised(finals, reference.words);
  const firstShown = (word: Word): number =>
    shown.find((each) => spelling(each) === spelling(word) && Math.abs(each.end - word.end) < SLACK_SECONDS)?.at ??
    Infinity;
  const finalDelays = theirs.map(({ end }, index) => ours[index].at - end);
  const endsUtterance = (word: Word): boolean =>
    (reference.words[reference.words.indexOf(word) + 1]?.start ?? Infinity) - word.end >= PAUSE_SECONDS;

  reportDelays(
    "shown",
    theirs.map((word, index) => Math.min(firstShown(word), ours[index].at) - word.end),
  );
  reportDelays(
    "final before a pause",
    finalDelays.filter((_, index) => endsUtterance(theirs[index])),
  );
  reportDelays("final", finalDelays);
  reportErrors(reference.text, finals.map(({ word }) => word).join(" "), fileText);
}

function reportDelays(what: string, delays: readonly number[]): void {
  const sorted = delays.toSorted((a, b) => a - b);
  const [median, most, all] = [0.5, 0.95, 1].map((share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(2));
  console.log(`  ${what}: median ${median} s, 95% within ${most} s, all ${delays.length} within ${all} s`);
}

function reportErrors(reference: string, ...texts: [live: string, file: string]): void {
  const [live, file] = texts.map((text) => {
    const { wordErrors, words } = countErrors(verbalize(reference), verbalize(text));
    return `${((100 * wordErrors) / words).toFixed(2)}%`;
  });
  console.log(`  word errors: ${live} live, ${file} from the file`);
}
