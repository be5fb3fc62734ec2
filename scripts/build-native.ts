/** Builds the optional addon. Where that is not possible it says so and succeeds, and the wasm panel runs. */
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import headers from "node-api-headers";

const TESTED_PLATFORMS = ["linux-x64"];

const platform = `${process.platform}-${process.arch}`;
const folder = fileURLToPath(new URL("../native/", import.meta.url));

function build(): string | undefined {
  if (!TESTED_PLATFORMS.includes(platform)) return `there is no native panel for ${platform}`;
  mkdirSync(`${folder}build`, { recursive: true });
  const compiler = process.env.CC ?? "cc";
  const flags = [
    "-std=c11",
    "-O2",
    "-Wall",
    "-Wextra",
    "-shared",
    "-fPIC",
    "-fvisibility=hidden",
    "-ffp-contract=fast",
  ];
  const files = ["-I", headers.include_dir, "addon.c", "float32.c", "float64.c", "-o", `build/${platform}.node`];
  const { status, error } = spawnSync(compiler, [...flags, ...files], { cwd: folder, stdio: "inherit" });
  if (error) return `the C compiler "${compiler}" cannot be run`;
  return status === 0 ? undefined : "compiling failed";
}

const problem = build();
if (problem) console.error(`The native addon was not built: ${problem}. Ossicle will use WebAssembly alone.`);
