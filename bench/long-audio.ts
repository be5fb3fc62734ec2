import { execFileSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { dataPath, projectPath, workPath } from "./files.ts";

/** Time, memory and the caller's longest stall on ten minutes and on an hour of speech, as 44.1 kHz stereo MP3. */
export async function measureLongAudio(): Promise<void> {
  const clips = readdirSync(dataPath("librispeech")).filter((name) => name.endsWith(".flac"));
  const list = workPath("clips.txt");
  writeFileSync(
    list,
    clips
      .map((name) => `file '${dataPath(`librispeech/${name}`)}'\n`)
      .join("")
      .repeat(3),
  );
  for (const minutes of [10, 60]) {
    const audio = workPath(`${minutes}-minutes.mp3`);
    const encoding = ["-t", String(minutes * 60), "-ar", "44100", "-ac", "2", audio];
    execFileSync("ffmpeg", ["-y", "-v", "error", "-f", "concat", "-safe", "0", "-i", list, ...encoding]);
    // Plain Node, since a TypeScript loader would add to the memory that is measured.
    execFileSync(process.execPath, [projectPath("bench/long-audio-run.js"), audio], { stdio: "inherit" });
  }
}
