/** Finds the clips of a dataset and their transcripts, in any of the forms that `docs/evaluating.md` lists. */

import { readFile, stat } from "node:fs/promises";
import { dirname, extname, join, resolve } from "node:path";
import { datasetError } from "../../core/errors.js";
import { onFile, pathOf, statIfPresent, systemPath } from "../../core/files.node.js";
import { findAudioFiles, hasAudioExtension, stemOf } from "../../media/sources/find-audio.node.js";
import { decodeText } from "../../text/decode-text.js";
import { parseJsonLines, parseTable } from "../../text/table.js";
import type { Span } from "../../text/transcript.js";
import { type Problem, summarise } from "./problems.js";

export { PartReader } from "./part-reader.node.js";

export interface Example {
  readonly path: string;
  readonly text: string;
  /** Absent for the whole recording. */
  readonly part?: Span;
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
const MAX_TEXT_BYTES = 500_000_000;
const TRANSCRIPT_EXTENSIONS = [".txt", ".lab"];

/** Throws if any clip or transcript is missing, so that none is skipped silently. */
export async function readDataset(location: string | URL, encoding?: string): Promise<Dataset> {
  const dataset = await scanDataset(location, encoding);
  if (dataset.problems.length > 0) throw datasetError(pathOf(location), summarise(dataset.problems));
  return dataset;
}

export async function scanDataset(location: string | URL, encoding?: string): Promise<Dataset> {
  const path = pathOf(location);
  const isFolder = (await onFile("read", path, () => stat(systemPath(path)))).isDirectory();
  const index = isFolder ? await firstFile(INDEX_NAMES.map((name) => join(path, name))) : path;
  const dataset = index ? await readIndexed(index, encoding) : await readPaired(path, encoding);
  if (dataset.examples.length + dataset.problems.length === 0)
    throw datasetError(index ?? path, "found no clips in it");
  return dataset;
}

async function readIndexed(index: string, encoding?: string): Promise<Dataset> {
  if (hasAudioExtension(index)) throw datasetError(index, "it is one recording, but a dataset is a folder or a table");
  const content = await readText(index, encoding);
  if ("problem" in content) throw datasetError(index, content.problem);
  const rows = /^\.(jsonl?|ndjson)$/i.test(extname(index))
    ? parseJsonLines(index, content.text)
    : parseTable(index, content.text);
  const folders = [dirname(index), join(dirname(index), "clips")];
  const examples: Example[] = [];
  const problems: Problem[] = [];
  for (const { line, audio, text, part } of rows) {
    // Tables written on Windows have backslashes.
    const path = await firstFile(folders.map((folder) => resolve(folder, audio.replaceAll("\\", "/"))));
    const place = `line ${line} ("${audio}")`;
    if (path) examples.push({ path, text, part, place });
    else problems.push({ kind: "found no audio file for", place });
  }

  return { examples, problems, files: [index, ...examples.map(({ path }) => path)] };
}

async function readPaired(folder: string, encoding?: string): Promise<Dataset> {
  const { paths, others, failures } = await findAudioFiles(folder);
  const problems = failures.map(({ message }): Problem => ({ kind: "part of it cannot be read:", place: message }));
  const dataset: Dataset = { examples: [], files: [], problems };
  const stems = new Set(paths.map(stemOf));
  // A file of an unknown kind is a recording if it has a transcript of its own.
  const unknown = new Set(others.filter((other) => !stems.has(stemOf(other))));
  for (const path of [...paths, ...unknown]) {
    const transcript = await firstFile(TRANSCRIPT_EXTENSIONS.map((extension) => stemOf(path) + extension));
    if (!transcript) {
      const kind = `found no ${INDEX_NAMES.join(" or ")}, and no .txt or .lab file beside`;
      if (!unknown.has(path)) problems.push({ kind, place: path });
      continue;
    }
    const content = await readText(transcript, encoding);
    if ("problem" in content)
      problems.push({ kind: `a transcript cannot be read (${content.problem}):`, place: transcript });
    else dataset.examples.push({ path, text: content.text.trim(), place: path });
    dataset.files.push(path, transcript);
  }
  return dataset;
}

async function firstFile(paths: readonly string[]): Promise<string | undefined> {
  for (const path of paths) {
    if ((await statIfPresent(path))?.isFile()) return path;
  }
  return undefined;
}

async function readText(path: string, encoding?: string): Promise<ReturnType<typeof decodeText>> {
  const { size } = await onFile("read", path, () => stat(systemPath(path)));
  if (size > MAX_TEXT_BYTES) throw datasetError(path, `it passes the limit of ${MAX_TEXT_BYTES} bytes. Split it`);
  return decodeText(await onFile("read", path, () => readFile(systemPath(path))), encoding);
}
