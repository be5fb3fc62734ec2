import { open, readdir } from "node:fs/promises";
import { extname, join } from "node:path";
import type { OssicleError } from "../../core/errors.js";
import { onFile, pathFromBytes, realPath, statIfPresent, systemPath } from "../../core/files.node.js";
import { containerOf, SIGNATURE_BYTES } from "../containers/signatures.js";

export interface FoundAudio {
  /** Sorted. */
  readonly paths: string[];
  /** Possible recordings that were skipped: a video with an audio file of the same name, or an unknown extension. */
  readonly others: string[];
  /** Errors from unreadable subfolders and links. */
  readonly failures: OssicleError[];
}

const listOf = (names: string): string[] => names.split(/\s+/);
const AUDIO =
  listOf(`3ga aac ac3 adts aif aifc aiff amr ape au awb bwf caf dts eac3 flac m4a m4b m4r mka mp2 mp3 mpga oga ogg
  opus qta ra rf64 sph spx voc w64 wav wave weba wma wv`);
const VIDEO = listOf("3g2 3gp asf avi f4v flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv qt rm ts vob webm wmv");
const EXTENSIONS = new Set([...AUDIO, ...VIDEO]);
/** Sidecar files, which are never recordings. */
const SIDECARS = new Set(
  listOf(`ass csv ctm cue db docx gif heic html ini jpeg jpg js json jsonl lab log lrc m3u md nfo pdf png py rttm srt ssa svg
  textgrid tsv txt vtt webp xlsx xml yaml yml`),
);

const extensionOf = (path: string): string => extname(path).slice(1).toLowerCase();
const isVideo = (path: string): boolean => VIDEO.includes(extensionOf(path));

export const stemOf = (path: string): string => path.slice(0, path.length - extname(path).length);

export function hasAudioExtension(path: string): boolean {
  return EXTENSIONS.has(extensionOf(path));
}

/** The audio and video files in a folder and its subfolders. */
export async function findAudioFiles(folder: string): Promise<FoundAudio> {
  const [failures, files]: [OssicleError[], string[]] = [[], []];
  for (const path of (await filesBelow(folder, new Set(), failures)).sort()) {
    if (!SIDECARS.has(extensionOf(path)) && !(await isTypeScript(path))) files.push(path);
  }
  const audioStems = new Set(files.filter((path) => AUDIO.includes(extensionOf(path))).map(stemOf));
  const isTaken = (path: string): boolean =>
    hasAudioExtension(path) && !(isVideo(path) && audioStems.has(stemOf(path)));
  return { paths: files.filter(isTaken), others: files.filter((path) => !isTaken(path)), failures };
}

/** TypeScript shares the extension .ts with MPEG transport streams. */
async function isTypeScript(path: string): Promise<boolean> {
  if (extensionOf(path) !== "ts") return false;
  try {
    await using file = await open(systemPath(path));
    const { buffer, bytesRead } = await file.read(new Uint8Array(SIGNATURE_BYTES));
    const start = buffer.subarray(0, bytesRead);
    return !containerOf(start) && !start.includes(0);
  } catch {
    // An unreadable file fails later, when it is processed, so that it does not stop the others.
    return false;
  }
}

/** Hidden ones are left out, and links are followed once. */
async function filesBelow(folder: string, visited: Set<string>, failures: OssicleError[]): Promise<string[]> {
  const [entries, real] = await onFile("read", folder, () =>
    Promise.all([
      readdir(systemPath(folder), { encoding: "buffer" as BufferEncoding, withFileTypes: true }),
      realPath(folder),
    ]),
  );
  if (visited.has(real)) return [];
  visited.add(real);
  const found: string[][] = [];
  // Links go last, so that a folder is visited under its own name.
  for (const entry of entries.sort((a, b) => Number(a.isSymbolicLink()) - Number(b.isSymbolicLink()))) {
    const name = pathFromBytes(Buffer.from(entry.name));
    if (name.startsWith(".")) continue;
    const path = join(folder, name);
    try {
      const target = entry.isSymbolicLink() ? await statIfPresent(path) : entry;
      found.push(target?.isDirectory() ? await filesBelow(path, visited, failures) : [path]);
    } catch (error) {
      failures.push(error as OssicleError);
    }
  }
  return found.flat();
}
