/** The caller's half of passing audio to the engine. In Node, the encoded bytes are sent. */
export { openByteSource as openForEngine } from "./open-source.js";
