/** Finds the clips of a dataset and their transcripts, in any of the forms that `docs/evaluating.md` lists. */
import { readFile, stat } from "node:fs/promises";
import { dirname, extname, join, resolve } from "node:path";
import { onFile, pathOf, statIfPresent } from "../core/files.node.js";
import { findAudioFiles, hasAudioExtension } from "../media/find-audio.node.js";
import { datasetError, parseJsonLines, parseTable } from "../text/table.js";

export interface Example {
  readonly path: string;
  readonly text: string;
}

export interface Dataset {
  readonly examples: Example[];
  /** Every file that it is made of. */
  readonly files: string[];
}

const INDEX_NAMES = ["metadata.csv", "metadata.jsonl"];
const TRANSCRIPT_EXTENSIONS = [".txt", ".lab"];
const PROBLEMS_SHOWN = 5;

/** Throws if any clip or transcript is missing, so that none is passed over unseen. */
export async function readDataset(location: string | URL): Promise<Dataset> {
  const path = pathOf(location);
  const isFolder = (await onFile("read", path, () => stat(path))).isDirectory();
  const index = isFolder ? await firstFile(INDEX_NAMES.map((name) => join(path, name))) : path;
  const dataset = index ? await readIndexed(index) : await readPaired(path);
  if (dataset.examples.length === 0) throw datasetError(index ?? path, "found no clips in it");
  return dataset;
}

async function readIndexed(index: string): Promise<Dataset> {
  if (hasAudioExtension(index)) throw datasetError(index, "it is one recording, but a dataset is a folder or a table");
  const content = await readText(index);
  const rows = /^\.(jsonl?|ndjson)$/i.test(extname(index))
    ? parseJsonLines(index, content)
    : parseTable(index, content);
  const folders = [dirname(index), join(dirname(index), "clips")];
  const examples: Example[] = [];
  const missing: string[] = [];
  for (const { line, audio, text } of rows) {
    // Tables written on Windows have backslashes.
    const path = await firstFile(folders.map((folder) => resolve(folder, audio.replaceAll("\\", "/"))));
    if (path) examples.push({ path, text });
    else missing.push(`line ${line} ("${audio}")`);
  }
  if (missing.length > 0) throw datasetError(index, `found no audio file for ${listed(missing)}`);
  return { examples, files: [index, ...examples.map(({ path }) => path)] };
}

async function readPaired(folder: string): Promise<Dataset> {
  const dataset: Dataset = { examples: [], files: [] };
  const missing: string[] = [];
  for (const path of await findAudioFiles(folder)) {
    const stem = path.slice(0, -extname(path).length);
    const transcript = await firstFile(TRANSCRIPT_EXTENSIONS.map((extension) => stem + extension));
    if (transcript) {
      dataset.examples.push({ path, text: (await readText(transcript)).trim() });
      dataset.files.push(path, transcript);
    } else {
      missing.push(path);
    }
  }
  if (missing.length === 0) return dataset;
  throw datasetError(
    folder,
    `found no ${INDEX_NAMES.join(" or ")}, and no .txt or .lab file beside ${listed(missing)}`,
  );
}

async function firstFile(paths: readonly string[]): Promise<string | undefined> {
  for (const path of paths) {
    if ((await statIfPresent(path))?.isFile()) return path;
  }
  return undefined;
}

async function readText(path: string): Promise<string> {
  const bytes = await onFile("read", path, () => readFile(path));
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw datasetError(path, "it is not UTF-8 text. Save it as UTF-8");
  }
}

function listed(problems: readonly string[]): string {
  const more = problems.length - PROBLEMS_SHOWN;
  return problems.slice(0, PROBLEMS_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
