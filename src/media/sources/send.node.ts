/** The caller's half of passing audio to the engine. In Node, the file's own bytes cross. */
export { openByteSource as openForEngine } from "./open-source.js";
