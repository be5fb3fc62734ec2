/** Works out which recordings fall to a run, and where each one's results go. */
import { join, parse, relative } from "node:path";
import type { Command } from "commander";
import { statIfPresent } from "../core/files.node.js";
import type { Format } from "../text/formats.js";
import { type Inputs, STANDARD_INPUT } from "./inputs.js";
import { type CommonOptions, formatForFile, impliedFormat, type Shard } from "./options.js";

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
