/** The embedded DSL that CPU kernels are written in. */
export * from "./control.js";
export { convert } from "./convert.js";
export * from "./int.js";
export * from "./lanes.js";
export * from "./math.js";
export * from "./pointer.js";
export * from "./vector.js";
