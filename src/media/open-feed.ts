import { openFile } from "#host/media/file-feed";
import { checkInteger } from "../core/checks.js";
import { invalidArgument } from "../core/errors.js";
import { type FeedInfo, type OpenFeed, reading, streamFeed } from "./feed.js";
import { fetchFeed } from "./fetch-feed.js";

/** Mono sound. */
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

export async function openFeed(source: AudioSource, signal?: AbortSignal): Promise<OpenFeed> {
  return "samples" in Object(source)
    ? samplesFeed(source as Audio)
    : openFileFeed(source as FileSource, "audio", signal);
}

/** `content` is what the file should hold, for messages. */
export async function openFileFeed(source: FileSource, content: string, signal?: AbortSignal): Promise<OpenFeed> {
  const name = `the ${content}`;
  if (typeof source === "string") return openFile(source, content, signal);
  if (source instanceof URL) return source.protocol === "file:" ? openFile(source, content) : fetchFeed(source, signal);
  if (source instanceof Blob) return blobFeed(source, name);
  if (source instanceof ArrayBuffer) return openFileFeed(new Uint8Array(source), content);
  if (source instanceof Uint8Array) return memoryFeed({ kind: "file", name, size: source.length }, source);
  // Not every browser can iterate over its own streams.
  if (source instanceof ReadableStream || Symbol.asyncIterator in Object(source))
    return streamFeed(`${name} stream`, source);
  const samples = content === "audio" ? "{ samples: Float32Array, sampleRate }, " : "";
  throw invalidArgument(`The ${content}`, `${samples}a path, URL, Blob, Uint8Array or async iterable of bytes`, source);
}

function memoryFeed(info: FeedInfo, source: Uint8Array): OpenFeed {
  // The caller may reuse its buffer at once.
  const bytes = new Uint8Array(source);
  return { info, read: async (start, end) => bytes.slice(start, end), [Symbol.dispose]() {} };
}

export function checkAudio(audio: Audio): void {
  if (!(audio?.samples instanceof Float32Array)) throw invalidArgument("The samples", "a Float32Array", audio?.samples);
  checkInteger("The sample rate", audio.sampleRate, 1);
}

function samplesFeed(audio: Audio): OpenFeed {
  checkAudio(audio);
  const { samples, sampleRate } = audio;
  const bytes = new Uint8Array(samples.buffer, samples.byteOffset, samples.byteLength);
  return memoryFeed({ kind: "samples", name: "the audio", size: bytes.length, sampleRate }, bytes);
}

function blobFeed(blob: Blob & { name?: string }, fallbackName: string): OpenFeed {
  const { name = fallbackName, size } = blob;
  return {
    info: { kind: "file", name, size },
    read: async (start, end) => new Uint8Array(await reading(name, () => blob.slice(start, end).arrayBuffer())),
    [Symbol.dispose]() {},
  };
}
