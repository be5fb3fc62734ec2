/** Transcribes what `queue-add.ts` has queued: `queue-worker.ts [MODEL]`. Start one on each machine. */
import { randomUUID } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type Job, UnrecoverableError, Worker } from "bullmq";
import { formatTranscript, OssicleError, transcribe } from "ossicle";
import type { Recording } from "./queue-add.ts";

const [model] = process.argv.slice(2);
/** A killed worker's job goes to another after this long. The event loop stays free, so a live one renews its lock. */
const LOCK_MS = 10_000;

async function work({ data: { audio, output } }: Job<Recording>): Promise<void> {
  const transcript = await transcribe(audio, { model }).catch((error) => {
    // Another attempt would fail in the same way.
    throw error instanceof OssicleError && error.code === "BAD_AUDIO" ? new UnrecoverableError(error.message) : error;
  });
  // A job may run twice, and a worker may die at any point, so the file appears whole or not at all.
  const partial = `${output}.${randomUUID()}.incomplete`;
  await mkdir(dirname(output), { recursive: true });
  await writeFile(partial, formatTranscript(transcript, "json"));
  await rename(partial, output);
}

const worker = new Worker("transcribe", work, {
  connection: { url: process.env.REDIS_URL ?? "redis://127.0.0.1:6379" },
  lockDuration: LOCK_MS,
  stalledInterval: LOCK_MS / 2,
  maxStalledCount: 3,
});
worker.on("active", ({ name }) => console.log(`started ${name}`));
worker.on("completed", ({ name }) => console.log(`finished ${name}`));
worker.on("failed", (job, error) => console.error(`failed ${job?.name}: ${error.message}`));
worker.on("error", (error) => console.error(error.message));
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => worker.close());
