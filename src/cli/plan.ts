/** Works out which recordings a command line names, and where each one's results go. */
import { dirname, join, parse, relative, resolve, sep } from "node:path";
import type { Command } from "commander";
import { OssicleError } from "../core/errors.js";
import { statIfPresent } from "../core/files.node.js";
import { findAudioFiles } from "../media/find-audio.node.js";
import type { Format } from "../text/formats.js";
import { type CommonOptions, formatForFile, impliedFormat, type Shard } from "./options.js";

export const STANDARD_INPUT = "-";

/** The formats in which several results can follow each other. */
const JOINABLE: readonly Format[] = ["txt", "json", "ctm"];

export interface Destination {
  readonly format: Format;
  /** Absent for standard output. */
  readonly path?: string;
}

export interface Item {
  readonly input: string;
  /** Its place among all the inputs. */
  readonly index: number;
  /** Its path below the root, without the extension. */
  readonly name: string;
  readonly destinations: Destination[];
}

export interface Inputs {
  readonly inputs: readonly string[];
  /** The folder whose layout an output folder mirrors. */
  readonly root: string;
  /** Whether the run is over a folder, a dataset or several files, even if that comes to one. */
  readonly isBatch: boolean;
}

export interface Plan extends Pick<Inputs, "isBatch"> {
  readonly items: Item[];
}

export async function planRun(
  command: Command,
  { inputs, root, isBatch }: Inputs,
  { format, output, shard }: CommonOptions,
  usual: Format,
): Promise<Plan> {
  const plan = (destinationsOf: (input: string, name: string) => Destination[]): Plan => ({
    items: inShard(
      shard,
      inputs.map((input, index) => {
        const { dir, name } = parse(input === STANDARD_INPUT ? "stdin" : relative(root, input));
        return { input, index, name: join(dir, name), destinations: destinationsOf(input, join(dir, name)) };
      }),
    ),
    isBatch,
  });
  const formats = format ?? [usual];
  if (output === undefined || output === "-") {
    if (formats.length > 1) command.error("error: several formats need --output with a folder");
    if (isBatch && !JOINABLE.includes(formats[0]))
      command.error(`error: ${formats[0]} for several recordings needs --output with a folder`);
    return plan(() => [{ format: formats[0] }]);
  }

  const existing = await statIfPresent(output);
  const namesFolder = existing ? existing.isDirectory() : /[/\\]$/.test(output);
  if (!namesFolder && !isBatch && formats.length === 1) {
    return plan(() => [{ format: formatForFile(command, output, format?.[0]), path: output }]);
  }
  if (!namesFolder && (existing || impliedFormat(output))) {
    command.error(`error: for several inputs or formats, --output must be a folder, but ${output} names a file`);
  }

  const owners = new Map<string, string>();
  return plan((input, name) => {
    const stem = join(output, name);
    const owner = owners.get(stem);
    if (owner) command.error(`error: ${owner} and ${input} would both be written to ${stem}.${formats[0]}; rename one`);
    owners.set(stem, input);
    return formats.map((each) => ({ format: each, path: `${stem}.${each === "textgrid" ? "TextGrid" : each}` }));
  });
}

/** Dealt out in the order of their names, which is the same on every machine, however a shell has listed them. */
function inShard(shard: Shard | undefined, items: Item[]): Item[] {
  if (!shard) return items;
  const byName = items.toSorted((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
  return byName.filter((_, place) => place % shard.count === shard.index);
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
