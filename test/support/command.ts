import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { projectPath } from "./files.ts";

/** Runs Node to its end. `whileRunning` gets the process. */
export async function node(options, { env, input, cwd = projectPath("."), whileRunning } = {}) {
  const child = spawn(process.execPath, options, { cwd, env: { ...process.env, ...env } });
  child.stdin.on("error", () => {}).end(input);
  whileRunning?.(child);
  const outputs = [child.stdout, child.stderr].map((stream) => (stream.destroyed ? "" : text(stream)));
  const [stdout, stderr, [status]] = await Promise.all([...outputs, once(child, "close")]);
  return { stdout, stderr, status };
}

export const ossicle = (options, settings) => node([projectPath("dist/cli/main.js"), ...options], settings);

/** Runs a module given as text, which can import the package by name. */
export const script = (source, settings) => node(["--input-type=module", "--eval", source], settings);
