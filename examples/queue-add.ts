/** Queues recordings for `queue-worker.ts`: `queue-add.ts OUTPUT_FOLDER AUDIO...`. What is queued or done is not added again. */
import { createHash } from "node:crypto";
import { join, relative, resolve } from "node:path";
import { Queue } from "bullmq";

export interface Recording {
  readonly audio: string;
  readonly output: string;
}

const [folder, ...files] = process.argv.slice(2);
const queue = new Queue<Recording>("transcribe", {
  connection: { url: process.env.REDIS_URL ?? "redis://127.0.0.1:6379" },
});

const jobs = files.map((file) => {
  // The outputs mirror the paths below the working folder.
  const path = relative(".", file);
  if (path.startsWith("..")) throw new Error(`${file} is outside the working folder.`);
  const data = { audio: resolve(file), output: resolve(join(folder, `${path}.json`)) };
  const jobId = createHash("sha256").update(data.output).digest("hex");
  // A job that has failed is forgotten, so that its recording can be mended and queued again.
  const opts = { jobId, attempts: 3, backoff: { type: "exponential", delay: 1000 }, removeOnFail: true };
  return { name: path, data, opts };
});
await queue.addBulk(jobs);
console.log(await queue.getJobCounts());
await queue.close();
