import { openAsBlob } from "node:fs";
import { readdir, realpath } from "node:fs/promises";
import { extname, join } from "node:path";
import { onFile, statIfPresent } from "../core/files.node.js";
import { framingOf, START_BYTES } from "./framing.js";

const SOUND =
  "aac ac3 aif aifc aiff amr ape au caf flac m4a m4b mka mp2 mp3 oga ogg opus sph w64 wav wave weba wma wv".split(" ");
const VIDEO = "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv".split(" ");
const EXTENSIONS = new Set([...SOUND, ...VIDEO]);

const extensionOf = (path: string): string => extname(path).slice(1).toLowerCase();
const isVideo = (path: string): boolean => VIDEO.includes(extensionOf(path));

export const stemOf = (path: string): string => path.slice(0, -extname(path).length);

export function hasAudioExtension(path: string): boolean {
  return EXTENSIONS.has(extensionOf(path));
}

/**
 * The audio and video files in a folder and its subfolders, sorted. A video whose sound has been saved under its name
 * is left out.
 */
export async function findAudioFiles(folder: string): Promise<string[]> {
  const paths: string[] = [];
  for (const path of (await filesBelow(folder, new Set())).sort()) {
    if (hasAudioExtension(path) && !(await isTypeScript(path))) paths.push(path);
  }
  const sounds = new Set(paths.filter((path) => !isVideo(path)).map(stemOf));
  return paths.filter((path) => !(isVideo(path) && sounds.has(stemOf(path))));
}

/** It shares its extension with MPEG's transport stream. */
async function isTypeScript(path: string): Promise<boolean> {
  if (extensionOf(path) !== "ts") return false;
  try {
    const start = (await openAsBlob(path)).slice(0, START_BYTES);
    return !framingOf(new Uint8Array(await start.arrayBuffer()));
  } catch {
    // It fails in its turn, and does not stop the others.
    return false;
  }
}

/** Hidden ones are left out, and links are followed once. */
async function filesBelow(folder: string, visited: Set<string>): Promise<string[]> {
  const [entries, real] = await onFile("read", folder, () =>
    Promise.all([readdir(folder, { withFileTypes: true }), realpath(folder)]),
  );
  if (visited.has(real)) return [];
  visited.add(real);
  const found: string[][] = [];
  for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
    const path = join(folder, entry.name);
    const target = entry.isSymbolicLink() ? await statIfPresent(path) : entry;
    found.push(target?.isDirectory() ? await filesBelow(path, visited) : [path]);
  }
  return found.flat();
}
