import { readdir } from "node:fs/promises";
import { extname, join } from "node:path";
import { onFile } from "../core/files.node.js";

/** M4A and the like are listed too, so that they are reported as unreadable rather than passed over. */
const EXTENSIONS = new Set([
  "wav",
  "wave",
  "flac",
  "mp3",
  "ogg",
  "oga",
  "opus",
  "webm",
  "mka",
  "m4a",
  "aac",
  "aif",
  "aiff",
]);

/** The audio files in a folder and its subfolders, sorted. Hidden files and folders are left out. */
export async function findAudioFiles(folder: string): Promise<string[]> {
  const entries = await onFile("read", folder, () => readdir(folder, { withFileTypes: true }));
  const found: string[][] = [];
  for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) found.push(await findAudioFiles(path));
    else if (EXTENSIONS.has(extname(path).slice(1).toLowerCase())) found.push([path]);
  }
  return found.flat().sort();
}
