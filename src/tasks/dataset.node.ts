/** Finds the clips of a dataset and their transcripts, in any of the forms that `docs/evaluating.md` lists. */

import { readFile, stat } from "node:fs/promises";
import { dirname, extname, join, resolve } from "node:path";
import { onFile, pathOf, statIfPresent } from "../core/files.node.js";
import { findAudioFiles, hasAudioExtension, stemOf } from "../media/find-audio.node.js";
import { datasetError } from "../text/dataset-error.js";
import { parseJsonLines, parseTable } from "../text/table.js";
import { decodeUtf8 } from "../text/utf8.js";
import { type Problem, summarise } from "./dataset-problems.js";

export interface Example {
  readonly path: string;
  readonly text: string;
  /** Where the dataset lists it, for messages. */
  readonly place: string;
}

export interface Dataset {
  readonly examples: Example[];
  /** Every file that it is made of. */
  readonly files: string[];
  /** Its clips whose audio or transcript is missing or unreadable. They are not among the examples. */
  readonly problems: Problem[];
}

const INDEX_NAMES = ["metadata.csv", "metadata.jsonl"];
/** About the longest string that V8 makes. */
const MOST_TEXT_BYTES = 500_000_000;
const TRANSCRIPT_EXTENSIONS = [".txt", ".lab"];

/** Throws if any clip or transcript is missing, so that none is passed over unseen. */
export async function readDataset(location: string | URL): Promise<Dataset> {
  const dataset = await surveyDataset(location);
  if (dataset.problems.length > 0) throw datasetError(pathOf(location), summarise(dataset.problems));
  return dataset;
}

export async function surveyDataset(location: string | URL): Promise<Dataset> {
  const path = pathOf(location);
  const isFolder = (await onFile("read", path, () => stat(path))).isDirectory();
  const index = isFolder ? await firstFile(INDEX_NAMES.map((name) => join(path, name))) : path;
  const dataset = index ? await readIndexed(index) : await readPaired(path);
  if (dataset.examples.length + dataset.problems.length === 0)
    throw datasetError(index ?? path, "found no clips in it");
  return dataset;
}

async function readIndexed(index: string): Promise<Dataset> {
  if (hasAudioExtension(index)) throw datasetError(index, "it is one recording, but a dataset is a folder or a table");
  const content = await readText(index);
  if (content === undefined) throw datasetError(index, "it is not UTF-8 text. Save it as UTF-8");
  const rows = /^\.(jsonl?|ndjson)$/i.test(extname(index))
    ? parseJsonLines(index, content)
    : parseTable(index, content);
  const folders = [dirname(index), join(dirname(index), "clips")];
  const examples: Example[] = [];
  const problems: Problem[] = [];
  for (const { line, audio, text } of rows) {
    // Tables written on Windows have backslashes.
    const path = await firstFile(folders.map((folder) => resolve(folder, audio.replaceAll("\\", "/"))));
    const place = `line ${line} ("${audio}")`;
    if (path) examples.push({ path, text, place });
    else problems.push({ kind: "found no audio file for", place });
  }

  return { examples, problems, files: [index, ...examples.map(({ path }) => path)] };
}

async function readPaired(folder: string): Promise<Dataset> {
  const dataset: Dataset = { examples: [], files: [], problems: [] };
  for (const path of await findAudioFiles(folder)) {
    const stem = stemOf(path);
    const transcript = await firstFile(TRANSCRIPT_EXTENSIONS.map((extension) => stem + extension));
    const text = transcript && (await readText(transcript));
    if (transcript && text !== undefined) {
      dataset.examples.push({ path, text: text.trim(), place: path });
      dataset.files.push(path, transcript);
    } else if (transcript) {
      dataset.problems.push({ kind: "the text is not UTF-8, and must be saved as that, in", place: transcript });
    } else {
      dataset.problems.push({
        kind: `found no ${INDEX_NAMES.join(" or ")}, and no .txt or .lab file beside`,
        place: path,
      });
    }
  }
  return dataset;
}

async function firstFile(paths: readonly string[]): Promise<string | undefined> {
  for (const path of paths) {
    if ((await statIfPresent(path))?.isFile()) return path;
  }
  return undefined;
}

/** `undefined` if it is not UTF-8. */
async function readText(path: string): Promise<string | undefined> {
  const { size } = await onFile("read", path, () => stat(path));
  if (size > MOST_TEXT_BYTES) throw datasetError(path, `it passes the limit of ${MOST_TEXT_BYTES} bytes. Split it`);
  return decodeUtf8(await onFile("read", path, () => readFile(path)));
}
