import { createReadStream, readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import { readAudio, streamAudio } from "ossicle/audio";
import { expect, onTestFinished, test, vi } from "vitest";
import { expectClose, failure } from "../support/check.ts";
import { script } from "../support/command.ts";
import { fixture, SAMPLE, temporaryFolder, wavOf } from "../support/files.ts";
import { listen } from "../support/hub.ts";

/** What reference/fixtures.py encoded. */
function sweep(level, rate, length) {
  return Array.from({ length }, (_, index) => {
    const t = index / rate;
    return t < 0.5 ? level * Math.sin(2 * Math.PI * (200 * t + 2000 * t * t)) * Math.sin(2 * Math.PI * t) : 0;
  });
}

async function* inPieces(bytes, size) {
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
}

const joined = (...names) => Buffer.concat(names.map((name) => readFileSync(fixture(`audio/${name}`))));

// A shift of one sample would give an error above 0.1.
const FILES = [
  { name: "pcm16.wav", rate: 8000, level: 0.8, error: 2 ** -16 },
  { name: "pcm24-stereo.wav", rate: 11_025, level: 0.6, error: 2e-7 },
  { name: "float.wav", rate: 8000, level: 0.6, error: 1e-7 },
  { name: "alaw.wav", rate: 8000, level: 0.8, error: 0.017 },
  { name: "mulaw.wav", rate: 8000, level: 0.8, error: 0.017 },
  { name: "stereo.flac", rate: 44_100, level: 0.6, error: 2 ** -16 },
  { name: "odd-rate.flac", rate: 12_345, level: 0.8, error: 2e-7 },
  { name: "flac.ogg", rate: 16_000, level: 0.8, error: 2 ** -16 },
  { name: "stereo.mp3", rate: 44_100, level: 0.6, error: 0.005 },
  { name: "mono.mp3", rate: 16_000, level: 0.8, error: 0.005 },
  { name: "vorbis.ogg", rate: 22_050, level: 0.6, error: 0.03 },
  { name: "opus.ogg", rate: 48_000, level: 0.6, error: 0.03 },
  { name: "opus.webm", rate: 48_000, level: 0.8, error: 0.05, padding: 960 },
  { name: "vorbis.webm", rate: 16_000, level: 0.8, error: 0.05, padding: 512 },
];

test.each(FILES)(
  "$name gives its signal, on time, from a file or a stream",
  async ({ name, rate, level, error, padding = 0 }) => {
    const path = fixture(`audio/${name}`);
    const { samples, sampleRate } = await readAudio(path);
    expect(sampleRate).toBe(rate);
    expect(samples.length - Math.ceil(rate / 2)).toSatisfy((extra) => extra >= 0 && extra <= padding);
    expectClose(samples, sweep(level, rate, samples.length), error);
    expectClose((await readAudio(inPieces(readFileSync(path), 37))).samples, samples, 0);
  },
);

test("a channel can be chosen, and the rate changed", async () => {
  const { samples, sampleRate } = await readAudio(fixture("audio/stereo.flac"), { channel: 1, sampleRate: 16_000 });
  expect(sampleRate).toBe(16_000);
  expectClose(samples, sweep(0.4, 16_000, 8000), 5e-4);
  await expect(readAudio(SAMPLE, { channel: 1 })).rejects.toEqual(failure("INVALID_ARGUMENT", /channel.*0 to 0/));
});

test("every kind of source gives the same samples", async () => {
  const bytes = readFileSync(SAMPLE);
  const { url } = await listen((_, response) => response.end(bytes));
  const audio = await readAudio(SAMPLE);
  const blob = new Blob([bytes]);
  const sources = [
    pathToFileURL(SAMPLE),
    new URL(url),
    bytes,
    await blob.arrayBuffer(),
    blob,
    blob.stream(),
    createReadStream(SAMPLE),
    audio,
  ];
  for (const source of sources) expectClose((await readAudio(source)).samples, audio.samples, 0);
});

test("a stream is read only as far as its samples are asked for, and then closed", async () => {
  const header = wavOf([[]], 16_000).fill(255, 40, 44);
  let [sent, closed] = [0, false];
  async function* endless() {
    try {
      yield header;
      for (; ; sent++) yield new Uint8Array(10_000);
    } finally {
      closed = true;
    }
  }
  for await (const _ of streamAudio(endless())) break;
  await expect.poll(() => closed).toBe(true);
  expect(sent).toBeLessThan(30);
});

test.each(["vorbis.ogg", "opus.ogg", "flac.ogg"])(
  "%s joined to itself, with a tag after it, is read whole",
  async (name) => {
    const { samples } = await readAudio(joined(name));
    const twice = await readAudio(Buffer.concat([joined(name, name), Buffer.from("TAG".padEnd(128))]));
    expectClose(twice.samples, [...samples, ...samples], 0);
  },
);

test("MP3 files joined among stray bytes are read whole", async () => {
  const { samples } = await readAudio(joined("stereo.mp3"));
  const stray = Buffer.from(
    Array.from({ length: 3000 }, (_, index) => (index % 701 < 2 ? [255, 251][index % 701] : index * index)),
  );
  const twice = await readAudio(
    Buffer.concat([stray, joined("stereo.mp3"), Buffer.from("TAG"), stray, joined("stereo.mp3")]),
  );
  const energy = (values) => values.reduce((total, value) => total + value * value, 0);
  expectClose(twice.samples.subarray(0, samples.length), samples, 0);
  expect(energy(twice.samples) / energy(samples)).toBeCloseTo(2, 3);
});

test("an Ogg file may lack its last pages' mark, but not a page in the middle", async () => {
  const pages = joined("paged.ogg")
    .toString("latin1")
    .split(/(?=OggS)/);
  const read = (kept) => readAudio(Buffer.from(kept.join(""), "latin1"));
  expect((await read(pages.slice(0, -1))).samples.length).toBeGreaterThan(12_000);
  await expect(read(pages.toSpliced(3, 1))).rejects.toEqual(failure("BAD_AUDIO", /a part is missing/));
});

test("a WebM file may end with the first byte of a cluster, as Chromium's pieces do", async () => {
  const { samples } = await readAudio(joined("opus.webm"));
  expectClose((await readAudio(Buffer.concat([joined("opus.webm"), Buffer.of(0x1f)]))).samples, samples, 0);
});

test("a WAV file that was never finalised is read to its end", async () => {
  const unfinished = wavOf([[0.5, -0.25]], 8000)
    .fill(0, 4, 8)
    .fill(0, 40, 44);
  expect([...(await readAudio(unfinished)).samples]).toEqual([0.5, -0.25]);
});

function damagedAtCluster(byte, from, to) {
  const bytes = joined("vorbis.webm");
  const cluster = bytes.indexOf("1f43b675", "hex");
  return bytes.fill(byte, cluster + from, Math.min(cluster + to, bytes.length));
}

test.each([
  ["a missing file", () => "no-such-file.wav", "FILE_NOT_FOUND", /no-such-file\.wav/],
  ["a folder", temporaryFolder, "BAD_AUDIO", /folder/],
  ["an empty file", () => new Uint8Array(), "BAD_AUDIO", /empty/],
  ["text", () => Buffer.from("This is not a recording.".repeat(50)), "BAD_AUDIO", /not WAV, FLAC, MP3.*ffmpeg/],
  ["AAC", () => fixture("audio/aac.m4a"), "BAD_AUDIO", /aac.*needs ffmpeg, which is not on the PATH/],
  ["a cut WebM file", () => joined("opus.webm").subarray(0, -900), "BAD_AUDIO", /cut short/],
  ["a cut WebM stream", () => inPieces(joined("vorbis.webm").subarray(0, -900), 99), "BAD_AUDIO", /cut short/],
  ["a WebM file with a damaged cluster", () => damagedAtCluster(0xff, 0, 30), "BAD_AUDIO", /damaged at byte/],
  ["a WebM file with a damaged block", () => damagedAtCluster(0x55, 9, 12), "BAD_AUDIO", /damaged at byte/],
  ["a WebM file whose download left zeros", () => damagedAtCluster(0, 0, Infinity), "BAD_AUDIO", /damaged at byte/],
  ["WebM files, joined", () => joined("opus.webm", "opus.webm"), "BAD_AUDIO", /joins recordings/],
  ["MP3 frames that end in half of one", () => joined("stereo.mp3").subarray(1500, -50), "BAD_AUDIO", /cut short/],
  ["2,000 channels", () => wavOf(new Array(2000).fill([0]), 8000), "BAD_AUDIO", /limit of 1024/],
  [
    "a cut WAV file",
    () => readFileSync(fixture("audio/pcm16.wav")).subarray(0, 4000),
    "BAD_AUDIO",
    /cut short.*0\.5 s/,
  ],
  [
    "a cut WAV stream",
    () => inPieces(readFileSync(fixture("audio/pcm16.wav")).subarray(0, 4000), 99),
    "BAD_AUDIO",
    /cut short/,
  ],
  ["a cut FLAC file", () => readFileSync(SAMPLE).subarray(0, 70_000), "BAD_AUDIO", /cut short|damaged/],
  ["a cut MP3 file", () => joined("stereo.mp3").subarray(0, -1500), "BAD_AUDIO", /cut short/],
  ["an Ogg file with a changed byte", () => joined("opus.ogg").fill(7, 4000, 4001), "BAD_AUDIO", /damaged/],
  [
    "Ogg headers alone",
    () => joined("opus.ogg").subarray(0, joined("opus.ogg").lastIndexOf("OggS")),
    "BAD_AUDIO",
    /cut short/,
  ],
  ["FLAC files, joined", () => joined("stereo.flac", "stereo.flac"), "BAD_AUDIO", /joins recordings/],
  ["WAV files, joined", () => joined("pcm16.wav", "pcm16.wav"), "BAD_AUDIO", /joins recordings/],
  ["a stream of text", () => createReadStream(SAMPLE, "utf8"), "INVALID_ARGUMENT", /^.{0,120}Uint8Array.{0,50}$/],
  ["a cut Ogg file", () => joined("opus.ogg").subarray(0, 4000), "BAD_AUDIO", /cut short/],
  ["Ogg files of two rates, joined", () => joined("opus.ogg", "vorbis.ogg"), "BAD_AUDIO", /different rates/],
  ["MP3 files of two rates, joined", () => joined("mono.mp3", "stereo.mp3"), "BAD_AUDIO", /different rates/],
  ["a rate of 1 Hz", () => wavOf([[0]], 1), "BAD_AUDIO", /1 Hz/],
  ["NaN", () => ({ samples: Float32Array.of(0, NaN), sampleRate: 8000 }), "BAD_AUDIO", /NaN/],
  ["samples without a rate", () => new Float32Array(9), "INVALID_ARGUMENT", /sampleRate/],
])("%s is refused with its cause", async (_, source, code, message) => {
  vi.stubEnv("PATH", temporaryFolder());
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(readAudio(source()).then(() => "read")).rejects.toEqual(failure(code, message));
});

test("the decoders print nothing for a damaged file", async () => {
  const result = await script(`import { readFileSync } from "node:fs";
    import { readAudio } from "ossicle/audio";
    for (const name of ["stereo.flac", "stereo.mp3"]) {
      const bytes = readFileSync("test/fixtures/audio/" + name);
      const damaged = bytes.fill(255, bytes.length >> 1, (bytes.length >> 1) + 20);
      console.log(await readAudio(damaged).then(() => "read", ({ code }) => code));
    }`);
  // These MP3 frames have no checksum, so the damage is only noise.
  expect(result).toEqual({ stdout: "BAD_AUDIO\nread\n", stderr: "", status: 0 });
});

test("a WAV file is read past the size that its header states, but not into a tag", async () => {
  const samples = Float32Array.from({ length: 8 * 8000 }, (_, index) => Math.round(9999 * Math.sin(index)) / 32_768);
  const whole = wavOf([samples], 8000);
  const stale = Buffer.concat([wavOf([samples.subarray(0, 2 * 8000)], 8000).subarray(0, 44), whole.subarray(44)]);
  const tagged = ["LIST\x10\x27\0\0", "ID3\x04"].map((start) =>
    Buffer.concat([whole, Buffer.from(start), Buffer.alloc(10_000, 7)]),
  );
  for (const bytes of [stale, ...tagged])
    for (const source of [bytes, Readable.from([bytes])]) expectClose((await readAudio(source)).samples, samples, 0);
});
