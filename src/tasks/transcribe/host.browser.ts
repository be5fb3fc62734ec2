import { SMALL_MODEL } from "../../models/defaults.js";

/** A page should not download gigabytes unless it asks to. */
export const FIXED_MODEL: string | undefined = SMALL_MODEL.name;

/** A browser does not tell. */
export const machineBytes = (): number => Infinity;
