import { existsSync, readFileSync } from "node:fs";
import { pathFromBytes, systemPath } from "../core/files.node.js";

/** `process.argv`, with the names of files as they can be opened. */
export function readArguments(): string[] {
  const [node, script, ...given] = process.argv;
  // Node has replaced the bytes that are not UTF-8, but Linux still has them.
  const isLossy = process.platform === "linux" && given.some((argument) => argument.includes("\ufffd"));
  const exact = isLossy
    ? readFileSync("/proc/self/cmdline", "latin1")
        .split("\0")
        .slice(-1 - given.length, -1)
        .map((bytes) => pathFromBytes(Buffer.from(bytes, "latin1")))
    : given;
  return [node, script, ...exact.map(asFileIfOne)];
}

/** A shell's `*.wav` can give a name that starts with a dash. No option has a dot. */
function asFileIfOne(argument: string): string {
  return /^-[^=]*\./.test(argument) && existsSync(systemPath(argument)) ? `./${argument}` : argument;
}
