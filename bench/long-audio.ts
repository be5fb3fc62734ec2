import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { encodeWav } from "ossicle/audio";
import { excerpt, joinParts, RATE, readMaterial, silence } from "../test/support/mixes.ts";
import { dataPath, projectPath, workPath } from "./files.ts";

/** Time, memory and the caller's longest stall on long recordings, as 44.1 kHz stereo MP3. */
export async function measureLongAudio(): Promise<void> {
  const { speech, music } = await readMaterial(dataPath(""));
  const withBreaks = speech.flatMap((clip, index) => {
    const seconds = clip.samples.length / RATE;
    return [clip, index % 2 === 0 ? silence(seconds) : excerpt(music[(index >> 1) % music.length], seconds)];
  });
  const recordings = [
    { name: "speech", parts: speech, minutes: 10 },
    { name: "speech", parts: speech, minutes: 60 },
    { name: "half-silence-or-music", parts: withBreaks, minutes: 60 },
  ];
  for (const { name, parts, minutes } of recordings) {
    const audio = workPath(`${name}-${minutes}.mp3`);
    if (!existsSync(audio)) {
      writeFileSync(workPath("parts.wav"), encodeWav(joinParts(parts)));
      const looped = ["-stream_loop", "-1", "-i", workPath("parts.wav"), "-t", String(minutes * 60)];
      execFileSync("ffmpeg", ["-v", "error", ...looped, "-ar", "44100", "-ac", "2", audio]);
    }
    console.log(`  ${name}`);
    // Plain Node, since a TypeScript loader would add to the memory that is measured.
    execFileSync(process.execPath, [projectPath("bench/long-audio-run.js"), audio], { stdio: "inherit" });
  }
}
