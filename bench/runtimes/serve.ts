import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Prepare, Settings, Time } from "../contender.ts";

export interface Work {
  run(): unknown;
  answer(): Float32Array | Promise<Float32Array>;
}

export type Tasks = Record<string, (settings: Settings, threads: number) => Work | Promise<Work>>;

/** The contender's side of the protocol, for runtimes in Node. `finish` waits for work that was only queued. */
export async function serve(version: string, tasks: Tasks, finish?: () => Promise<unknown>): Promise<void> {
  let work: Work | undefined;
  for await (const line of createInterface(process.stdin)) {
    const request: Prepare | Time = JSON.parse(line);
    if (request.do === "prepare") {
      work = await tasks[request.task](request.settings, request.threads);
      writeFileSync(request.answer, await work.answer());
      console.log(JSON.stringify({ version }));
      continue;
    }
    const start = performance.now();
    for (let call = 0; call < request.calls; call++) {
      const result = work?.run();
      if (result instanceof Promise) await result;
    }
    await finish?.();
    console.log(JSON.stringify({ milliseconds: (performance.now() - start) / request.calls }));
  }
}
