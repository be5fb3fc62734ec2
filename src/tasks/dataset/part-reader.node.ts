/**
 * Reads the parts of recordings that a table names. Compressed audio is not seekable here, so a recording is decoded
 * once into a temporary file.
 */
import { randomUUID } from "node:crypto";
import { closeSync, ftruncateSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onFile } from "../../core/files.node.js";
import { throwIfCancelled } from "../../core/task-context.js";
import { type ReadAudioOptions, streamMono } from "../../media/read-audio.js";
import type { Audio } from "../../media/sources/open-source.js";
import { audioError } from "../../media/track.js";
import { rounded, type Span } from "../../text/transcript.js";

interface Options extends ReadAudioOptions {
  readonly signal?: AbortSignal;
  /** For parts that come in any order. Otherwise only the latest recording is kept. */
  readonly keepsAll?: boolean;
}

/** In samples of the temporary file. */
interface Stored {
  readonly first: number;
  readonly length: number;
  readonly sampleRate: number;
}

/** Tables round their times. */
const SLACK_SECONDS = 0.1;
const SAMPLE_BYTES = Float32Array.BYTES_PER_ELEMENT;

/** Calls that decode a new recording must not run concurrently. */
export class PartReader implements Disposable {
  private readonly recordings = new Map<string, Stored>();
  private file: number | undefined;
  private length = 0;

  constructor(private readonly options: Options) {}

  /** `undefined` if the whole file is meant, as when it is already cut and the times refer to its source. */
  async read({
    path,
    part,
    place = "a row",
  }: {
    path: string;
    part?: Span;
    place?: string;
  }): Promise<Audio | undefined> {
    if (!part) return undefined;
    const { first, length, sampleRate } = this.recordings.get(path) ?? (await this.store(path));
    const [{ start, end }, seconds] = [part, length / sampleRate];
    if ((start === 0 && end >= seconds) || Math.abs(end - start - seconds) <= SLACK_SECONDS) return undefined;
    const needed = end === Infinity ? start : Math.max(start, end - SLACK_SECONDS);
    if (needed >= seconds) {
      const problem = `it lasts ${rounded(seconds)} s, but ${place} asks for the part from ${start} s to ${end} s`;
      throw audioError(
        path,
        `${problem}. Times are in seconds, unless the column's name ends in _ms. If the clips are cut out already, rename those columns`,
      );
    }
    const [from, to] = [start, end].map((time) => Math.min(Math.round(time * sampleRate), length));
    const samples = new Float32Array(to - from);
    readSync(this.file as number, samples, 0, samples.byteLength, (first + from) * SAMPLE_BYTES);
    return { samples, sampleRate };
  }

  [Symbol.dispose](): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }

  private store(path: string): Promise<Stored> {
    const { keepsAll, signal, ...reading } = this.options;
    return onFile("write", `the samples of ${path} to ${tmpdir()}`, async () => {
      this.file ??= openTemporaryFile();
      if (!keepsAll) {
        this.recordings.clear();
        this.length = 0;
      }
      ftruncateSync(this.file, this.length * SAMPLE_BYTES);
      const stored = { first: this.length, length: 0, sampleRate: 0 };
      for await (const { samples, sampleRate } of streamMono(path, reading)) {
        throwIfCancelled(signal);
        writeFileSync(this.file, samples);
        stored.length += samples.length;
        stored.sampleRate = sampleRate;
      }
      this.length += stored.length;
      this.recordings.set(path, stored);
      return stored;
    });
  }
}

/** It is unlinked at once, so it disappears however the process ends. */
function openTemporaryFile(): number {
  const path = join(tmpdir(), `ossicle-${randomUUID()}`);
  const file = openSync(path, "ax+", 0o600);
  rmSync(path);
  return file;
}
