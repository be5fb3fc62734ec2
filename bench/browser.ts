import type { Runtime } from "./contender.ts";
import { projectPath } from "./files.ts";
import { raceWav2vec2 } from "./speed.ts";

const inChromium = (name: string): Runtime => ({
  name,
  note: "Chromium",
  command: [process.execPath, "--import", "tsx", projectPath("bench/runtimes/chromium.ts"), name],
});

/** Each runtime has a browser of its own and a cross-origin isolated page. */
export function raceInChromium(precision: string): Promise<void> {
  console.log("  The memory below is that of the process that drives each page, and says nothing of the runtimes.");
  return raceWav2vec2(10, precision, [inChromium("ossicle"), inChromium("onnxruntime-web")], 9);
}
