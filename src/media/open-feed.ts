import { openFile } from "#host/media/file-feed";
import { checkInteger, invalidArgument, messageOf, OssicleError } from "../core/errors.js";
import { throwIfCancelled } from "../core/supervision.js";
import { type FeedInfo, type OpenFeed, reading, streamFeed } from "./feed.js";

/** Mono sound. */
export interface Audio {
  samples: Float32Array;
  sampleRate: number;
}

/** A path, a URL object, a Blob, the bytes of a file, a stream of them (such as a request body), or samples. */
export type AudioSource = string | URL | Blob | ArrayBuffer | Uint8Array | AsyncIterable<Uint8Array> | Audio;

export async function openFeed(source: AudioSource, signal?: AbortSignal): Promise<OpenFeed> {
  if (typeof source === "string") return openFile(source);
  if (source instanceof URL) return source.protocol === "file:" ? openFile(source) : fetchFeed(source, signal);
  if (source instanceof Blob) return blobFeed(source);
  if (source instanceof ArrayBuffer) return openFeed(new Uint8Array(source));
  if (source instanceof Uint8Array) return memoryFeed({ kind: "file", name: "the audio", size: source.length }, source);
  if (Symbol.asyncIterator in Object(source))
    return streamFeed("the audio stream", source as AsyncIterable<Uint8Array>);
  if ("samples" in Object(source)) return samplesFeed(source as Audio);
  const expected = "a path, URL, Blob, Uint8Array, async iterable of bytes, or { samples: Float32Array, sampleRate }";
  throw invalidArgument("The audio", expected, source);
}

function memoryFeed(info: FeedInfo, bytes: Uint8Array): OpenFeed {
  // A copy, since posting a view to the engine would clone all that lies behind it.
  return { info, read: async (start, end) => new Uint8Array(bytes.subarray(start, end)), [Symbol.dispose]() {} };
}

function samplesFeed({ samples, sampleRate }: Audio): OpenFeed {
  if (!(samples instanceof Float32Array)) throw invalidArgument("The samples", "a Float32Array", samples);
  checkInteger("The sample rate", sampleRate, 1);
  const bytes = new Uint8Array(samples.buffer, samples.byteOffset, samples.byteLength);
  return memoryFeed({ kind: "samples", name: "the audio", size: bytes.length, sampleRate }, bytes);
}

function blobFeed(blob: Blob & { name?: string }): OpenFeed {
  const { name = "the audio", size } = blob;
  return {
    info: { kind: "file", name, size },
    read: async (start, end) => new Uint8Array(await reading(name, () => blob.slice(start, end).arrayBuffer())),
    [Symbol.dispose]() {},
  };
}

async function fetchFeed(url: URL, signal?: AbortSignal): Promise<OpenFeed> {
  // A query string can hold a secret, which must not reach a log through a message.
  const name = url.host ? url.origin + url.pathname : `the ${url.protocol} URL`;
  const response = await fetch(url, { signal }).catch((cause) => {
    throwIfCancelled(signal);
    throw new OssicleError("NETWORK", `Cannot fetch ${name}: ${messageOf(cause).replace(url.href, name)}.`, { cause });
  });
  if (response.ok && response.body) return streamFeed(name, response.body);
  await response.body?.cancel();
  throw new OssicleError("NETWORK", `Cannot fetch ${name}: the server answered ${response.status}.`);
}
