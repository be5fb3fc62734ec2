/**
 * Each contender runs in a process of its own, so that none shares a heap or a thread pool with another. It gets one
 * JSON request a line on standard input, and answers each with one line on standard output.
 */
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

export type Settings = Record<string, unknown>;

/** Set a task up, run it once, and write its result to the file `answer` as float32. Answered with `{ version }`. */
export interface Prepare {
  do: "prepare";
  task: string;
  settings: Settings;
  threads: number;
  answer: string;
}

/** Run the prepared task `calls` times. Answered with `{ milliseconds }`, the mean for one call. */
export interface Time {
  do: "time";
  calls: number;
}

export interface Runtime {
  readonly name: string;
  /** Shown after its version. */
  readonly note?: string;
  readonly command: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

export class Contender implements Disposable {
  private readonly child: ChildProcessByStdio<Writable, Readable, Readable>;
  private readonly replies: AsyncIterator<string>;
  private readonly log: string[] = [];

  constructor(readonly runtime: Runtime) {
    const [program, ...options] = runtime.command;
    this.child = spawn(program, options, { env: { ...process.env, ...runtime.env }, stdio: "pipe" });
    this.child.on("error", (error) => this.log.push(error.message)).stdin.on("error", () => {});
    this.child.stderr.on("data", (text) => this.log.push(String(text)));
    this.replies = createInterface(this.child.stdout)[Symbol.asyncIterator]();
  }

  ask(request: Prepare): Promise<{ version: string }>;
  ask(request: Time): Promise<{ milliseconds: number }>;
  async ask(request: Prepare | Time): Promise<unknown> {
    // It is stopped between requests, since an idle thread pool may spin and take a core from the next contender.
    this.child.kill("SIGCONT");
    this.child.stdin.write(`${JSON.stringify(request)}\n`);
    const { done, value } = await this.replies.next();
    this.child.kill("SIGSTOP");
    if (done)
      throw new Error(`${this.runtime.name} stopped. Has "npm run bench:setup" been run?\n${this.log.join("")}`);
    return JSON.parse(value);
  }

  /** Its peak resident set size. */
  get peakBytes(): number {
    return Number(/VmHWM:\s*(\d+) kB/.exec(readFileSync(`/proc/${this.child.pid}/status`, "utf8"))?.[1]) * 1024;
  }

  [Symbol.dispose](): void {
    this.child.kill();
    this.child.kill("SIGCONT");
  }
}

/** The contenders of one race, which end with it. */
export class ContenderGroup implements Disposable {
  private readonly started: Contender[] = [];

  start(runtime: Runtime): Contender {
    const contender = new Contender(runtime);
    this.started.push(contender);
    return contender;
  }

  [Symbol.dispose](): void {
    for (const contender of this.started) contender[Symbol.dispose]();
  }
}
