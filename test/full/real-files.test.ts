/** The sample as people's programs save it. ffmpeg makes the files. */
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { afterEach, expect, test, vi } from "vitest";
import { expectClose, failure } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { ffmpeg, SAMPLE, TINY_MODEL, temporaryFolder } from "../support/files.ts";
import { wordsOf } from "../support/speech.ts";

const model = "facebook/wav2vec2-base-960h";
const clean = wordsOf(await transcribe(SAMPLE, { model }));
const EXCERPT = (await readAudio(SAMPLE)).samples.subarray(16_000, 32_000);
const PICTURE = "-f lavfi -i testsrc=size=64x48:rate=10:duration=8";
const COVER = "-f lavfi -i nullsrc=size=400x400:duration=0.04,geq=random(1)*255 -map 0 -map 1 -c:v png";

/** Options that end in "-" write to a pipe, where sizes cannot be filled in afterwards. */
function made(name, options) {
  const [path, list] = [join(temporaryFolder(), name), options.split(" ").filter(Boolean)];
  if (list.at(-1) === "-") writeFileSync(path, ffmpeg("-i", SAMPLE, ...list));
  else ffmpeg("-i", SAMPLE, ...list, path);
  return path;
}

/** In seconds, by the largest correlation with the sample within 50 ms of `expected`. */
async function latenessOf(path, expected = 0) {
  const { samples, sampleRate } = await readAudio(path, {
    sampleRate: 16_000,
    channel: path.includes("right") ? 1 : 0,
  });
  const shifts = Array.from({ length: 1601 }, (_, index) => expected * sampleRate + index - 800);
  const matches = shifts.map((shift) =>
    EXCERPT.reduce((total, value, index) => total + value * samples[16_000 + index + shift], 0),
  );
  return shifts[matches.indexOf(Math.max(...matches))] / sampleRate;
}

async function expectCleanWords(path) {
  const words = wordsOf(await transcribe(path, { model }));
  expect(words.map(({ word }) => word)).toEqual(clean.map(({ word }) => word));
  expectClose([await latenessOf(path)], [0], 0.001);
  const times = (list) => list.flatMap(({ start, end }) => [start, end]);
  expectClose(times(words), times(clean), 0.02);
}

afterEach(() => vi.unstubAllEnvs());

const BUILT_IN = [
  ["piped.wav", "-f wav -"],
  ["tagged.mp3", `${COVER} -ar 44100 -metadata title=Grüße -write_id3v1 1`],
  ["cover.flac", `${COVER} -disposition:v attached_pic`],
  ["vorbis.ogg", "-ar 44100 -q:a 6"],
  ["voice.opus", "-b:a 64k"],
  ["live.webm", "-c:a libopus -b:a 64k -f webm -"],
  ["picture.webm", `${PICTURE} -c:v libvpx -c:a libopus -b:a 64k`],
  ["192000.wav", "-ar 192000 -c:a pcm_s24le"],
  ["right.wav", "-af pan=stereo|c1=c0"],
  ["opposite.flac", "-af pan=stereo|c0=c0|c1=-1*c0"],
  ["opposite.mp3", "-af pan=stereo|c0=c0|c1=-1*c0 -ar 44100"],
  ["really mp3.wav", "-ar 44100 -f mp3"],
];
const FOREIGN = [
  ["memo.m4a", "-ar 44100"],
  ["été: 100%d.m4a", "-ar 44100 -c:a alac"],
  ["film.mp4", `${PICTURE} -c:v mpeg4 -ar 48000 -movflags faststart`],
  ["film.mkv", `${PICTURE} -c:v mpeg4 -c:a pcm_s16le`],
  ["film.avi", `${PICTURE} -c:v mpeg4 -c:a pcm_s16le`],
  ["mac.aiff", ""],
  ["sun.au", ""],
  ["dictation.wav", "-c:a adpcm_ms -ar 44100"],
];

test.each(BUILT_IN)("%s gives the clean file's words and times, without ffmpeg", async (name, options) => {
  const path = made(name, options);
  vi.stubEnv("PATH", temporaryFolder());
  await expectCleanWords(path);
});

test.each([8000, 11_025])(
  "at %i Hz the sound is on time, and the lost band costs the model at most a word",
  async (rate) => {
    const path = made("narrow.wav", `-ar ${rate}`);
    expect(await latenessOf(path)).toBe(0);
    const words = wordsOf(await transcribe(path, { model }));
    expect(clean.filter(({ word }, index) => word !== words[index].word).length).toBeLessThanOrEqual(1);
  },
);

test.each(FOREIGN)("%s gives them through ffmpeg, from any source, and otherwise names it", async (name, options) => {
  const path = made(name, options);
  await expectCleanWords(path);
  const { samples } = await readAudio(path);
  for (const source of [readFileSync(path), createReadStream(path, { highWaterMark: 999 })])
    expectClose((await readAudio(source)).samples, samples, 0);
  vi.stubEnv("PATH", temporaryFolder());
  await expect(readAudio(path)).rejects.toEqual(failure("BAD_AUDIO", /needs ffmpeg, which is not on the PATH/));
});

test.each([
  ["late.mp4", "-c:v mpeg4"],
  ["late.webm", "-c:v libvpx -c:a libopus -b:a 64k"],
  ["late.ts", "-c:v mpeg2video -c:a aac"],
])("sound that starts after its picture keeps the picture's times in %s", async (name, options) => {
  const path = join(temporaryFolder(), name);
  ffmpeg(...PICTURE.split(" "), "-itsoffset", "1.5", "-i", SAMPLE, "-ar", "48000", ...options.split(" "), path);
  expectClose([await latenessOf(path, 1.5)], [1.5], 0.02);
});

test.each([
  ["gap.webm", "-c:a libopus -b:a 64k"],
  ["gap.mkv", "-c:a flac"],
  ["aac.mkv", "-c:a aac -ar 48000"],
])("a gap in the sound of %s does not move what follows", async (name, options) => {
  const path = made(name, `-af asetpts=PTS+gte(T\\,0.5)*2/TB ${options}`);
  expectClose([await latenessOf(path, 2)], [2], 0.025);
});

test("what a trimmed MP4 file hides is left out", async () => {
  const path = join(temporaryFolder(), "trimmed.mp4");
  ffmpeg("-ss", "0.5", "-i", made("whole.mp4", "-c:a libopus -b:a 64k"), "-c", "copy", path);
  expectClose([await latenessOf(path, -0.5)], [-0.5], 0.02);
});

test.each(["two.mkv", "two.ts"])("of the sound tracks of %s, the first is read, not the widest", async (name) => {
  const path = made(name, "-f lavfi -t 8 -i anullsrc=cl=5.1 -map 0 -map 1 -c:a aac -disposition:a default");
  expect((await transcribe(path, { model })).text).toContain("SMALLEST BONES");
});

test.each([...BUILT_IN.slice(1), ...FOREIGN])("%s, cut off, is not passed off as whole", async (name, options) => {
  const path = made(name, options);
  const bytes = readFileSync(path);
  const cut = FOREIGN.some(([each]) => each === name) ? Math.floor(bytes.length / 5) : 20_000;
  writeFileSync(path, bytes.subarray(0, -cut - 1));
  for (const source of [path, createReadStream(path), bytes.subarray(0, -cut)])
    await expect(readAudio(source).then(() => "read")).rejects.toEqual(failure("BAD_AUDIO", /cut short|damaged/));
});

const NOISY_PICTURE = "-f lavfi -i nullsrc=size=160x120:rate=25:duration=8,geq=random(1)*255";

const lengthOf = async (source) => (await readAudio(source, { sampleRate: 1000 })).samples.length / 1000;

test.each([
  ["-f avi", true],
  ["-f flv -ar 44100", true],
  ["-f mxf", true],
  ["-f asf", true],
  ["-f wav -c:a adpcm_ms", true],
  ["-f wav -c:a libmp3lame", true],
  ["-f matroska -c:v mpeg4 -c:a aac", true],
  ["-f mpegts", false],
  ["-f mpegts -mpegts_m2ts_mode 1", false],
  ["-f mpeg", false],
  ["-f vcd", false],
  ["-f vob", false],
  ["-f mp4 -c:v mpeg4 -movflags frag_keyframe+empty_moov", false],
  ["-f mp4 -c:v mpeg4 -movflags frag_keyframe+empty_moov -c:a libopus", false],
  ["-f caf -vn", false],
])("what %s makes is read whole, and if cut is refused (%s) or read as far as it goes", async (format, isRefused) => {
  const options = `${NOISY_PICTURE} -ar 48000 ${format}`;
  const [path, piped] = [made("whole", options), readFileSync(made("piped", `${options} -`))];
  const bytes = readFileSync(path);
  for (const whole of [path, Readable.from([bytes]), piped, Buffer.concat([bytes, Buffer.alloc(999, "Gjunk")])])
    expectClose([await lengthOf(whole)], [8], 0.15);
  const partOf = (whole) => whole.subarray(0, Math.floor(0.58 * whole.length));
  writeFileSync(path, partOf(bytes));
  for (const source of [path, Readable.from([partOf(bytes)])]) {
    if (isRefused) await expect(lengthOf(source)).rejects.toEqual(failure("BAD_AUDIO", /it is cut short/));
    else expectClose([await lengthOf(source)], [4.3], 0.7);
  }
  // Written to a pipe, it states no duration, as when its recorder has crashed.
  expectClose([await lengthOf(partOf(piped))], [4.3], 0.7);
});

test("a transport stream may start within a packet, and have no keyframe", async () => {
  const bytes = readFileSync(made("capture.ts", `${NOISY_PICTURE} -c:v libx264 -g 999 -sc_threshold 0 -ar 48000`));
  expectClose([await lengthOf(bytes.subarray(101))], [8], 0.15);
  expectClose([await lengthOf(bytes.subarray(Math.floor(bytes.length / 2)))], [4], 0.7);
});

test.each(["avi", "flv", "mkv", "mp4"])("sound that ends before its picture is no cut in %s", async (extension) => {
  const path = made(`long.${extension}`, "-f lavfi -i testsrc=size=64x48:rate=10:duration=20 -ar 44100 -c:a aac");
  expectClose([await lengthOf(path)], [8], 0.15);
});

test.each([
  ["still.mkv", "-f lavfi -i testsrc=size=64x48:rate=1:duration=20 -c:v libx264 -c:a aac"],
  ["late.m4a", "-output_ts_offset 2"],
  ["late.mp4", "-output_ts_offset 2 -c:a libopus"],
])("%s is whole, though its times are unusual", async (name, options) => {
  expectClose([await lengthOf(made(name, options))], [8], 0.15);
});

test("a WebM file of PCM that was never finished is read as far as it goes", async () => {
  const bytes = readFileSync(made("live.webm", "-c:a pcm_f32le -f matroska -live 1 -"));
  expectClose([await lengthOf(bytes.subarray(0, bytes.length / 2))], [4], 0.3);
});

test("much sound that does not decode is an error", async () => {
  const bytes = readFileSync(made("damaged.m4a", "-ar 44100 -movflags faststart"));
  await expect(lengthOf(bytes.fill(0x55, 20_000, 50_000))).rejects.toEqual(failure("BAD_AUDIO", /damaged/));
});

test.each(["webm", "mkv", "m2ts", "mp4", "mpg"])("a tag after the end of %s is no cut", async (extension) => {
  const bytes = readFileSync(made(`tagged.${extension}`, "-ar 48000"));
  const tagged = Buffer.concat([bytes, Buffer.from("TAGWelcome".padEnd(128, "\0"))]);
  expectClose((await readAudio(tagged)).samples, (await readAudio(bytes)).samples, 0);
});

test("a video without sound, and a playlist, are refused", async () => {
  await expect(readAudio(made("mute.avi", `${PICTURE} -an`))).rejects.toEqual(failure("BAD_AUDIO", /holds no audio/));
  const listed = made("private.aiff", "");
  writeFileSync(`${listed}.mp4`, "ffconcat version 1.0\nfile private.aiff\n");
  await expect(readAudio(`${listed}.mp4`)).rejects.toEqual(failure("BAD_AUDIO", /ffmpeg cannot read it/));
});

test.each(["mov", "ts"])("a folder run finds a video in %s, and no TypeScript", async (extension) => {
  const path = made(`film.${extension}`, `${PICTURE} -c:v mpeg4`);
  writeFileSync(join(path, "../script.ts"), "export {};\n");
  const { status, stdout } = await ossicle(["transcribe", join(path, ".."), "--model", TINY_MODEL]);
  expect([status, stdout]).toEqual([0, expect.stringContaining(`${path}\t`)]);
});
