import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { counted } from "../core/errors.js";
import { onFile, systemPath } from "../core/files.node.js";
import { moveFile } from "../core/write-atomically.node.js";
import { encodeWav } from "../media/containers/encode-wav.js";
import type { Audio } from "../media/sources/open-source.js";
import { chooseClips, cutClips } from "../tasks/align/clips.js";
import type { Transcript } from "../text/transcript.js";
import type { OutputFiles } from "./output-files.js";
import { clock } from "./units.js";

const MAX_STEM = 48;

/** A Hugging Face audiofolder of clips. They are staged, so that an old metadata.csv never lists new clips. */
export class ClipFolder implements AsyncDisposable {
  private readonly rows: { name: string; text: string }[] = [];
  private readonly index: string;
  private readonly staging: string;
  private seconds = 0;

  constructor(
    private readonly path: string,
    private readonly files: OutputFiles,
  ) {
    this.index = join(path, "metadata.csv");
    this.staging = join(path, ".clips.incomplete");
  }

  check(): Promise<void> {
    return this.files.check(this.index);
  }

  async add(stem: string, transcript: Transcript, pieces: AsyncIterable<Audio>): Promise<void> {
    const label = [...stem.replaceAll(/[^\p{L}\p{N}-]+/gu, "_")].slice(0, MAX_STEM).join("");
    for await (const clip of cutClips(pieces, chooseClips(transcript))) {
      const name = `${String(this.rows.length + 1).padStart(6, "0")}-${label}.wav`;
      await this.files.check(join(this.path, name));
      await onFile("write", this.path, async () => {
        await mkdir(systemPath(this.staging), { recursive: true });
        await writeFile(systemPath(join(this.staging, name)), encodeWav(clip), { flush: true });
      });
      // Prevents CSV injection: a spreadsheet takes a cell that starts with one of these for a formula.
      this.rows.push({ name, text: clip.text.replace(/^[-=+@\s]+/, "") });
      this.seconds += clip.end - clip.start;
    }
  }

  /** Writes metadata.csv, and returns a summary for the user. */
  async close(): Promise<string> {
    if (this.rows.length === 0) return "No sentence was aligned well enough for a clip.";
    await onFile("write", this.path, async () => {
      await rm(systemPath(this.index), { force: true });
      for (const { name } of this.rows) await moveFile(join(this.staging, name), join(this.path, name));
    });
    const lines = this.rows.map(({ name, text }) => `${name},"${text.replaceAll('"', '""')}"\n`);
    await this.files.write(this.index, `file_name,transcription\n${lines.join("")}`);
    return `Wrote ${counted(this.rows.length, "clip")} (${clock(this.seconds)}) to ${this.path}.`;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return onFile("write", this.path, () => rm(systemPath(this.staging), { recursive: true, force: true }));
  }
}
