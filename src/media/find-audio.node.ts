import { readdir, realpath } from "node:fs/promises";
import { extname, join } from "node:path";
import { onFile, statIfPresent } from "../core/files.node.js";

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

export function hasAudioExtension(path: string): boolean {
  return EXTENSIONS.has(extname(path).slice(1).toLowerCase());
}

/** The audio files in a folder and its subfolders, sorted. Hidden ones are left out, and links are followed once. */
export async function findAudioFiles(folder: string, visited = new Set<string>()): Promise<string[]> {
  const [entries, real] = await onFile("read", folder, () =>
    Promise.all([readdir(folder, { withFileTypes: true }), realpath(folder)]),
  );
  if (visited.has(real)) return [];
  visited.add(real);
  const found: string[][] = [];
  for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
    const path = join(folder, entry.name);
    const target = entry.isSymbolicLink() ? await statIfPresent(path) : entry;
    if (target?.isDirectory()) found.push(await findAudioFiles(path, visited));
    else if (hasAudioExtension(path)) found.push([path]);
  }
  return found.flat().sort();
}
