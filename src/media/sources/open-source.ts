import { openFile } from "#host/media/sources/file";
import { checkInteger } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { type OpenByteSource, type SourceInfo, streamSource, wrapReadErrors } from "./byte-source.js";
import { fetchSource } from "./fetch.js";

/** Mono audio. */
export interface Audio {
  samples: Float32Array;
  sampleRate: number;
}

/**
 * A path, a URL object, a Blob, the bytes of a file, or a stream of them, such as a request body. In a
 * browser, a string is a URL relative to the page.
 */
export type FileSource = string | URL | Blob | ArrayBuffer | Uint8Array | AsyncIterable<Uint8Array>;

/** An audio file, or samples. */
export type AudioSource = FileSource | Audio;

/** Within the package, a task also takes a source that is open already. */
export type AnyAudioSource = AudioSource | OpenByteSource;

export async function openByteSource(source: AnyAudioSource, signal?: AbortSignal): Promise<OpenByteSource> {
  if ("info" in Object(source) && Symbol.dispose in Object(source)) return source as OpenByteSource;
  return "samples" in Object(source)
    ? samplesSource(source as Audio)
    : openFileSource(source as FileSource, "audio", signal);
}

/** `content` is what the file should hold, for messages. */
export async function openFileSource(
  source: FileSource,
  content: string,
  signal?: AbortSignal,
): Promise<OpenByteSource> {
  const name = `the ${content}`;
  if (typeof source === "string") return openFile(source, content, signal);
  if (source instanceof URL)
    return source.protocol === "file:" ? openFile(source, content) : fetchSource(source, signal);
  if (source instanceof Blob) return blobSource(source, name);
  if (source instanceof ArrayBuffer) return openFileSource(new Uint8Array(source), content);
  if (source instanceof Uint8Array) return memorySource({ kind: "file", name, size: source.length }, source);
  // Not every browser can iterate over its own streams.
  if (source instanceof ReadableStream || Symbol.asyncIterator in Object(source))
    return streamSource(`${name} stream`, source);
  const samples = content === "audio" ? "{ samples: Float32Array, sampleRate }, " : "";
  throw invalidArgument(`The ${content}`, `${samples}a path, URL, Blob, Uint8Array or async iterable of bytes`, source);
}

function memorySource(info: SourceInfo, source: Uint8Array): OpenByteSource {
  // The caller may reuse its buffer at once.
  const bytes = new Uint8Array(source);
  return { info, read: async (start, end) => bytes.slice(start, end), [Symbol.dispose]() {} };
}

export function checkAudio(audio: Audio): void {
  if (!(audio?.samples instanceof Float32Array)) throw invalidArgument("The samples", "a Float32Array", audio?.samples);
  checkInteger("The sample rate", audio.sampleRate, 1);
}

function samplesSource(audio: Audio): OpenByteSource {
  checkAudio(audio);
  const { samples, sampleRate } = audio;
  const bytes = new Uint8Array(samples.buffer, samples.byteOffset, samples.byteLength);
  return memorySource({ kind: "samples", name: "the audio", size: bytes.length, sampleRate }, bytes);
}

function blobSource(blob: Blob & { name?: string }, fallbackName: string): OpenByteSource {
  const { name = fallbackName, size } = blob;
  return {
    info: { kind: "file", name, size },
    read: async (start, end) => new Uint8Array(await wrapReadErrors(name, () => blob.slice(start, end).arrayBuffer())),
    [Symbol.dispose]() {},
  };
}
