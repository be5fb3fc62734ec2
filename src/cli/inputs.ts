/** Works out which recordings a command line names. */
import { dirname, relative, resolve, sep } from "node:path";
import { OssicleError } from "../core/errors.js";
import { statIfPresent } from "../core/files.node.js";
import { findAudioFiles } from "../media/find-audio.node.js";

export const STANDARD_INPUT = "-";

export interface Inputs {
  readonly inputs: readonly string[];
  /** The folder whose layout an output folder mirrors. */
  readonly root: string;
  /** Whether the run is over a folder, a dataset or several files, even if that comes to one. */
  readonly isBatch: boolean;
}

/** The recordings, each once, and the deepest folder that holds all that was named. */
export async function findInputs(names: readonly string[]): Promise<Inputs> {
  const inputs = new Map<string, string>();
  const folders: string[] = [];
  let isBatch = names.length > 1;
  for (const name of names) {
    // A name that cannot be read fails in its turn, so that it does not stop the others.
    const isFolder = name !== STANDARD_INPUT && (await statIfPresent(name).catch(() => undefined))?.isDirectory();
    for (const input of isFolder ? await findAudioFiles(name) : [name]) inputs.set(resolve(input), input);
    if (name !== STANDARD_INPUT) folders.push(isFolder ? name : dirname(name));
    isBatch ||= Boolean(isFolder);
  }
  if (inputs.size === 0) throw new OssicleError("FILE_NOT_FOUND", `Found no audio files in ${names.join(" or ")}.`);
  return { inputs: [...inputs.values()], root: deepestHolding(folders), isBatch };
}

export function deepestHolding(folders: readonly string[]): string {
  return folders.map((folder) => resolve(folder)).reduce(commonFolder, resolve(folders[0] ?? "."));
}

function commonFolder(a: string, b: string): string {
  return relative(a, b).split(sep)[0] === ".." ? commonFolder(dirname(a), b) : a;
}
