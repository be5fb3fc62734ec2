/**
 * Builds the optional addon for this machine. Where that is not possible it says so and succeeds, and the wasm
 * microkernel runs. With ALL_PLATFORMS set, zig builds it for every platform that ships, and only compiles the C for
 * the untested ones.
 */
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import headers from "node-api-headers";
import { ERF_DENOMINATOR, ERF_NUMERATOR, ERF_RATIONAL_LIMIT, FAST_EXP } from "../src/core/coefficients.ts";

/** From Node's platform name to zig's target. The old glibc lets the addon load wherever Node does. */
const SHIPPED: Record<string, string> = {
  "linux-x64": "x86_64-linux-gnu.2.17",
  "linux-arm64": "aarch64-linux-gnu.2.17",
};
const ONLY_COMPILED: Record<string, string> = {
  "darwin-x64": "x86_64-macos",
  "darwin-arm64": "aarch64-macos",
  "win32-x64": "x86_64-windows-gnu",
};

const FLAGS = ["-std=c11", "-O2", "-g0", "-Wall", "-Wextra", "-fPIC", "-fvisibility=hidden", "-ffp-contract=fast"];
/** Without it, zig forbids 512-bit vectors even in the functions that ask for them. */
const WIDE_VECTORS = "-mcpu=x86_64+evex512";
const CONSTANTS = Object.entries({ ERF_NUMERATOR, ERF_DENOMINATOR, ERF_RATIONAL_LIMIT, FAST_EXP }).map(
  ([name, value]) => `-D${name}=${value}`,
);
const folder = fileURLToPath(new URL("../native/", import.meta.url));

const sourcesFor = (platform: string): string[] => [
  "addon.c",
  "processor.c",
  ...(platform.endsWith("x64") ? ["avx2.c", "avx512.c"] : ["neon.c"]),
];

/** Returns the problem, if there is one. */
function compile([compiler, ...first]: readonly string[], rest: readonly string[]): string | undefined {
  const options = [...first, ...FLAGS, ...CONSTANTS, "-I", headers.include_dir, ...rest];
  const { status, error } = spawnSync(compiler, options, { cwd: folder, stdio: "inherit" });
  if (error) return `the C compiler "${compiler}" cannot be run`;
  return status === 0 ? undefined : "compiling failed";
}

function link(compiler: readonly string[], platform: string): string | undefined {
  mkdirSync(`${folder}build`, { recursive: true });
  return compile(compiler, ["-shared", "-s", ...sourcesFor(platform), "-o", `build/${platform}.node`]);
}

function buildAll(): void {
  const zig = (target: string): string[] => [
    process.env.ZIG ?? "zig",
    "cc",
    "-target",
    target,
    ...(target.startsWith("x86") ? [WIDE_VECTORS] : []),
  ];
  const objects = mkdtempSync(join(tmpdir(), "ossicle-"));
  const problems = [
    ...Object.entries(SHIPPED).map(([platform, target]) => link(zig(target), platform)),
    ...Object.entries(ONLY_COMPILED).flatMap(([platform, target]) =>
      sourcesFor(platform).map((source) => compile(zig(target), ["-c", source, "-o", join(objects, "object.o")])),
    ),
  ];
  rmSync(objects, { recursive: true });
  const problem = problems.find(Boolean);
  if (problem) throw new Error(`The addons were not all built: ${problem}.`);
}

function buildOwn(): void {
  const platform = `${process.platform}-${process.arch}`;
  const problem =
    platform in SHIPPED ? link([process.env.CC ?? "cc"], platform) : `no microkernel has been run on ${platform}`;
  if (problem) console.error(`The native addon was not built: ${problem}. Ossicle will use WebAssembly alone.`);
}

if (process.env.ALL_PLATFORMS) buildAll();
else buildOwn();
