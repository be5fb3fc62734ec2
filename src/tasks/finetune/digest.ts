/**
 * Short texts that tell one run's inputs from another's. They are stored in checkpoints, so they cover bytes as they
 * came, and nothing that a better decoder or kernel would compute differently.
 */
import { openLocalFile } from "#host/checkpoint/local-file";
import { joinArrays } from "../../core/arrays.js";
import { bytesOf } from "../../cpu/storage.js";
import type { StateDict } from "../../nn/state.js";

/** Training changes every weight, so the start of each tensor is enough. */
const BYTES_PER_TENSOR = 256;

export async function digestOfClip(path: string, text: string): Promise<string> {
  const file = await openLocalFile(path);
  const bytes = new Uint8Array(file.size);
  await file.read(bytes, 0);
  return digestOf([bytes, encode(text)]);
}

export function digestOfClips(clips: readonly { digest: string }[]): Promise<string> {
  return digestOf(clips.map(({ digest }) => encode(digest)));
}

export function digestOfWeights(weights: StateDict): Promise<string> {
  return digestOf(
    Object.keys(weights)
      .sort()
      .map((name) => bytesOf(weights[name]).subarray(0, BYTES_PER_TENSOR)),
  );
}

const encode = (text: string): Uint8Array => new TextEncoder().encode(text);

async function digestOf(parts: readonly Uint8Array[]): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", joinArrays(Uint8Array, parts));
  return btoa(String.fromCharCode(...new Uint8Array(digest)));
}
