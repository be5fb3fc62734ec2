/** Works out which recordings a run processes, and where each one's results go. */
import { join } from "node:path";
import type { Command } from "commander";
import { statIfPresent } from "../core/files.node.js";
import type { Format } from "../text/formats.js";
import { type Inputs, relativeStem, STANDARD_INPUT } from "./inputs.js";
import { type CommonOptions, formatForFile, impliedFormat, type Shard } from "./options.js";

/** The formats in which several results can be concatenated. */
const CONCATENABLE: readonly Format[] = ["txt", "json", "ctm"];

export interface Destination {
  readonly format: Format;
  /** Absent for standard output. */
  readonly path?: string;
}

export interface Item {
  readonly input: string;
  /** Its index among all the inputs, before sharding. */
  readonly index: number;
  /** Its path below the root, without the extension. */
  readonly name: string;
  readonly destinations: Destination[];
  /** Another input whose outputs would have the same paths. */
  readonly collidesWith?: string;
}

export interface Plan extends Pick<Inputs, "isBatch"> {
  readonly items: Item[];
}

export async function planRun(
  command: Command,
  { inputs, root, isBatch, suffixes }: Inputs,
  { format, output, shard }: CommonOptions,
  defaultFormat: Format,
): Promise<Plan> {
  const named = inputs.map((input, index) => {
    const name = input === STANDARD_INPUT ? "stdin" : relativeStem(root, input);
    return { input, index, name, stem: name + (suffixes?.[index] ?? "") };
  });
  const plan = (placesOf: (item: (typeof named)[number]) => Pick<Item, "destinations" | "collidesWith">): Plan => ({
    items: inShard(
      shard,
      named.map((item) => ({ ...item, ...placesOf(item) })),
    ),
    isBatch,
  });
  const formats = format ?? [defaultFormat];
  if (output === undefined || output === "-") {
    if (formats.length > 1) command.error("error: several formats need --output with a folder");
    if (isBatch && !CONCATENABLE.includes(formats[0]))
      command.error(`error: ${formats[0]} for several recordings needs --output with a folder`);
    return plan(() => ({ destinations: [{ format: formats[0] }] }));
  }

  const existing = await statIfPresent(output);
  const namesFolder = existing ? existing.isDirectory() : /[/\\]$/.test(output);
  if (!namesFolder && !isBatch && formats.length === 1) {
    return plan(() => ({ destinations: [{ format: formatForFile(command, output, format?.[0]), path: output }] }));
  }
  if (!namesFolder && (existing || impliedFormat(output))) {
    command.error(`error: for several inputs or formats, --output must be a folder, but ${output} names a file`);
  }

  const [firsts, lasts] = [named.toReversed(), named].map((items) => new Map(items.map((item) => [item.stem, item])));
  return plan((item) => ({
    destinations: formats.map((each) => ({
      format: each,
      path: `${join(output, item.stem)}.${each === "textgrid" ? "TextGrid" : each}`,
    })),
    collidesWith: [firsts, lasts].map((items) => items.get(item.stem)).find((other) => other !== item)?.input,
  }));
}

/** Round-robin in name order, which is the same on every machine, however a shell has listed the files. */
function inShard(shard: Shard | undefined, items: Item[]): Item[] {
  if (!shard) return items;
  const byName = items.toSorted((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
  return byName.filter((_, place) => place % shard.count === shard.index);
}
