import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { tensor } from "ossicle/tensor";
import { onTestFinished } from "vitest";

export const projectPath = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const fixture = (path) => projectPath(`test/fixtures/${path}`);
export const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

export const SAMPLE = projectPath("samples/welcome.flac");
export const SAMPLE_TEXT =
  "The smallest bones in the body carry every sound we hear. This sentence was turned into text on your own computer.";
export const TINY_MODEL = fixture("wav2vec2-group");

export function dataPath(path) {
  if (!process.env.OSSICLE_DATA) throw new Error("These tests need OSSICLE_DATA: see docs/development.md.");
  return join(process.env.OSSICLE_DATA, path);
}

/** A new folder that is removed after the test. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "ossicle-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * A copy of the tiny model, in which `changes` maps a file's name to a function of its bytes, or to null to delete it.
 */
export function alteredModel(changes, original = TINY_MODEL) {
  const folder = temporaryFolder();
  cpSync(original, folder, { recursive: true });
  for (const [name, change] of Object.entries(changes)) {
    const path = join(folder, name);
    if (change) writeFileSync(path, change(readFileSync(path)));
    else rmSync(path);
  }
  return folder;
}

export const withKeys = (keys) => (bytes) => JSON.stringify({ ...JSON.parse(bytes), ...keys });

/** Reads a safetensors file, by default a fixture, without the code under test. 16-bit floats come as their bits. */
export function readTensors(name) {
  const file = readFileSync(resolve(fixture(""), name));
  const start = 8 + Number(file.readBigUInt64LE());
  const header = JSON.parse(file.subarray(8, start));
  const arrays = { F32: Float32Array, F64: Float64Array, F16: Uint16Array, BF16: Uint16Array, I32: Int32Array };
  const values = (key) => {
    const [from, to] = header[key].data_offsets;
    return new arrays[header[key].dtype](new Uint8Array(file.subarray(start + from, start + to)).buffer);
  };
  return {
    names: Object.keys(header).filter((key) => key !== "__metadata__"),
    has: (key) => key in header,
    values,
    shape: (key) => header[key].shape,
    tensor: (key, options) => tensor(values(key), { shape: header[key].shape, ...options }),
  };
}

/** A 16-bit WAV file of equally long channels. */
export function wavOf(channels, sampleRate) {
  const frames = channels[0].length;
  const file = Buffer.alloc(44 + 2 * frames * channels.length);
  file.write("RIFF____WAVEfmt ____________________data");
  const words = {
    4: file.length - 8,
    16: 16,
    24: sampleRate,
    28: 2 * sampleRate * channels.length,
    40: file.length - 44,
  };
  for (const [offset, value] of Object.entries(words)) file.writeUInt32LE(value, Number(offset));
  const halves = { 20: 1, 22: channels.length, 32: 2 * channels.length, 34: 16 };
  for (const [offset, value] of Object.entries(halves)) file.writeUInt16LE(value, Number(offset));
  for (let index = 0; index < frames * channels.length; index++) {
    const sample = channels[index % channels.length][Math.floor(index / channels.length)];
    file.writeInt16LE(Math.round(sample * 32768), 44 + 2 * index);
  }
  return file;
}

export const ffmpeg = (...options) =>
  execFileSync("ffmpeg", ["-loglevel", "error", ...options], { maxBuffer: Infinity });
