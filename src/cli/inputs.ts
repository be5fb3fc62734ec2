/** Works out which recordings a command line names. */
import path, { dirname, resolve } from "node:path";
import { counted, OssicleError, someOf } from "../core/errors.js";
import { statIfPresent } from "../core/files.node.js";
import { findAudioFiles } from "../media/sources/find-audio.node.js";
import { printFailure, printLine } from "./print.js";

export const STANDARD_INPUT = "-";

const MAX_NAMED = 20;

export interface Inputs {
  readonly inputs: readonly string[];
  /** The folder whose layout an output folder mirrors. `undefined` if the inputs are on several drives. */
  readonly root: string | undefined;
  /** For each input that is a part of a recording, a suffix that makes its output name unique. */
  readonly suffixes?: readonly string[];
  /** Whether the run is over a folder, a dataset or several files, even if that comes to one. */
  readonly isBatch: boolean;
}

/** The recordings, deduplicated, and the deepest common ancestor of all that was named. */
export async function findInputs(names: readonly string[]): Promise<Inputs> {
  const inputs = new Map<string, string>();
  const [folders, others] = [[] as string[], new Set<string>()];
  let isBatch = names.length > 1;
  for (const name of names) {
    // An unreadable name fails later, when it is processed, so that it does not stop the others.
    const isFolder = name !== STANDARD_INPUT && (await statIfPresent(name).catch(() => undefined))?.isDirectory();
    const found = isFolder ? await findAudioFiles(name) : { paths: [name], others: [], failures: [] };
    for (const input of found.paths) inputs.set(resolve(input), input);
    for (const other of found.others) others.add(other);
    for (const { message } of found.failures) printFailure(message);
    if (name !== STANDARD_INPUT) folders.push(isFolder ? name : dirname(name));
    isBatch ||= Boolean(isFolder);
  }
  const leftOut = [...others].filter((other) => !inputs.has(resolve(other)));
  if (leftOut.length > 0) {
    const files = `${counted(leftOut.length, "file")} of an unknown kind, or with a recording of the same name`;
    printLine(`Left out ${files}: ${someOf(leftOut, MAX_NAMED)}. To transcribe one, name it.`);
  }
  if (inputs.size === 0) throw new OssicleError("FILE_NOT_FOUND", `Found no audio files in ${names.join(" or ")}.`);
  return { inputs: [...inputs.values()], root: commonAncestor(folders), isBatch };
}

export function commonAncestor(
  folders: readonly string[],
  { resolve, relative, dirname, isAbsolute, sep } = path,
): string | undefined {
  let root = resolve(folders[0] ?? ".");
  for (const folder of folders) {
    if (isAbsolute(relative(root, folder))) return undefined;
    while (relative(root, folder).split(sep)[0] === "..") root = dirname(root);
  }
  return root;
}

/** An input's path below the root, or else below its drive's name, without the extension. */
export function relativeStem(
  root: string | undefined,
  input: string,
  { resolve, relative, parse, join } = path,
): string {
  const { dir, name } = parse(root === undefined ? resolve(input).replace(/^\\+|:/g, "") : relative(root, input));
  return join(dir, name);
}
