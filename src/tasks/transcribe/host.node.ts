import { totalmem } from "node:os";

/** With no model named, the language chooses one. */
export const FIXED_MODEL: string | undefined = undefined;

/** The memory of the machine, or of the container. */
export const machineBytes = (): number => Math.min(totalmem(), process.constrainedMemory() || Infinity);
