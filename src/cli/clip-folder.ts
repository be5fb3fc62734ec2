import { join } from "node:path";
import { counted } from "../core/counted.js";
import { encodeWav } from "../media/encode-wav.js";
import type { Audio } from "../media/open-feed.js";
import { chooseClips, cutClips } from "../tasks/align/clips.js";
import type { Transcript } from "../text/transcript.js";
import { clock } from "./amounts.js";
import type { OutputFiles } from "./output-files.js";

const LONGEST_STEM = 48;

/** An audiofolder that gathers the clips of one or more recordings. */
export class ClipFolder {
  private readonly rows: string[] = [];
  private readonly index: string;
  private seconds = 0;

  constructor(
    private readonly path: string,
    private readonly files: OutputFiles,
  ) {
    this.index = join(path, "metadata.csv");
  }

  check(): Promise<void> {
    return this.files.check(this.index);
  }

  async add(stem: string, transcript: Transcript, sound: AsyncIterable<Audio>): Promise<void> {
    const label = [...stem.replaceAll(/[^\p{L}\p{N}-]+/gu, "_")].slice(0, LONGEST_STEM).join("");
    for await (const clip of cutClips(sound, chooseClips(transcript))) {
      const name = `${String(this.rows.length + 1).padStart(6, "0")}-${label}.wav`;
      await this.files.write(join(this.path, name), encodeWav(clip));
      // A spreadsheet would take a cell that starts with one of these for a formula.
      this.rows.push(`${name},"${clip.text.replace(/^[-=+@\s]+/, "").replaceAll('"', '""')}"\n`);
      this.seconds += clip.end - clip.start;
    }
  }

  /** Writes the table, and tells what the folder holds. */
  async close(): Promise<string> {
    if (this.rows.length === 0) return "No sentence was aligned well enough for a clip.";
    await this.files.write(this.index, `file_name,transcription\n${this.rows.join("")}`);
    return `Wrote ${counted(this.rows.length, "clip")} (${clock(this.seconds)}) to ${this.path}.`;
  }
}
