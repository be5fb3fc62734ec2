import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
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
    const encoding = ["-af", "aloop=-1:2e9", "-t", String(minutes * 60), "-ar", "44100", "-ac", "2", audio];
    if (!existsSync(audio))
      execFileSync("ffmpeg", ["-v", "error", "-i", "-", ...encoding], { input: encodeWav(joinParts(parts)) });
    console.log(`  ${name}`);
    // Plain Node, since a TypeScript loader would add to the memory that is measured.
    execFileSync(process.execPath, [projectPath("bench/long-audio-run.js"), audio], { stdio: "inherit" });
  }
}
