/**
 * SHA-256 hashes of a run's inputs. They are stored in checkpoints, so they cover raw bytes, and nothing that another
 * decoder or kernel could compute differently.
 */
import { openLocalFile } from "#host/checkpoint/local-file";
import { joinArrays } from "../../core/arrays.js";
import { bytesOf } from "../../cpu/storage.js";
import type { StateDict } from "../../nn/state.js";
import type { Span } from "../../text/transcript.js";

/** Training changes every weight, so the start of each tensor is enough. */
const BYTES_PER_TENSOR = 256;

export class ClipDigests {
  /** A recording may have thousands of parts. */
  private readonly ofRecordings = new Map<string, string>();

  async of({ path, part }: { path: string; part?: Span }, text: string): Promise<string> {
    if (!part) return digestOfFile(path, text);
    const whole = this.ofRecordings.get(path) ?? (await digestOfFile(path, ""));
    this.ofRecordings.set(path, whole);
    return digestOf([encode(`${whole} ${part.start} ${part.end} ${text}`)]);
  }
}

async function digestOfFile(path: string, text: string): Promise<string> {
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
