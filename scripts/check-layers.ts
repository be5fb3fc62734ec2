/**
 * Checks that imports in src/ point down the layers, and that only a host's own files import that host. Biome finds
 * cycles.
 */
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import ts from "typescript";

/** From the top down. Folders in one layer may import each other. */
const LAYERS = [
  ["cli"],
  ["server"],
  ["entries"],
  ["tasks"],
  ["engine"],
  ["models", "viewer"],
  ["checkpoint", "media", "text"],
  ["nn", "ctc", "transducer", "audio", "sequence"],
  ["tensor"],
  ["ops"],
  ["cpu", "gpu"],
  ["core"],
];

/** Folders lower down that a folder must still know nothing of. */
const HIDDEN: Record<string, string[]> = {
  cli: ["tensor", "ops"],
  server: ["tensor", "ops"],
  models: ["ops", "cpu", "gpu"],
};

/** These know models only by their capabilities, and so import nothing from a folder within `models/`. */
const MODEL_AGNOSTIC = ["cli", "server", "tasks", "engine"];

const folderOf = (file: string): string => file.split("/")[0];
const layerOf = (file: string): number => LAYERS.findIndex((layer) => layer.includes(folderOf(file)));

function problemWith(file: string, specifier: string, isTypeOnly: boolean): string | undefined {
  const mayUseNode = file.endsWith(".node.ts") || ["cli", "server"].includes(folderOf(file));
  if (!mayUseNode && /^node:|\.node\.js$/.test(specifier)) return "only *.node.ts may import Node; go through #host/";
  if (!file.endsWith(".browser.ts") && specifier.endsWith(".browser.js"))
    return "only *.browser.ts may import its like; go through #host/";
  if (!/^[.#]/.test(specifier)) return undefined;
  const target = specifier.startsWith("#")
    ? specifier.replace("#host/", "")
    : posix.join(posix.dirname(file), specifier);
  // Gradients are written with tensor methods.
  if (isTypeOnly && folderOf(file) === "ops" && target === "tensor/tensor.js") return undefined;
  if (layerOf(file) < 0 || layerOf(target) < layerOf(file)) return "it points up the layers";
  if (MODEL_AGNOSTIC.includes(folderOf(file)) && /^models\/[^/]+\//.test(target))
    return "it is one model's folder; go through models/capabilities.ts and the registry";
  return HIDDEN[folderOf(file)]?.includes(folderOf(target)) ? "that folder is hidden from this one" : undefined;
}

function importsOf(file: string): { specifier: string; isTypeOnly: boolean }[] {
  const text = readFileSync(`src/${file}`, "utf8");
  return ts.preProcessFile(text).importedFiles.map(({ fileName, pos }) => ({
    specifier: fileName,
    isTypeOnly: text.startsWith("import type ", text.lastIndexOf("import ", pos)),
  }));
}

const files = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts"))
  .map((file) => file.replaceAll("\\", "/"));

for (const file of files) {
  for (const { specifier, isTypeOnly } of importsOf(file)) {
    const problem = problemWith(file, specifier, isTypeOnly);
    if (!problem) continue;
    console.error(`src/${file} imports ${specifier}: ${problem}.`);
    process.exitCode = 1;
  }
}
if (!process.exitCode) console.log(`The imports of ${files.length} files follow the layers.`);
