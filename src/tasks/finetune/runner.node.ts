import type { runFinetuning as Run } from "./run.js";

/** Most processes never train, and start sooner without the code for it. */
export const runFinetuning: typeof Run = async (job, context) => (await import("./run.js")).runFinetuning(job, context);
