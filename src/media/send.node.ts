/** The caller's half of passing audio to the engine. In Node, the file's own bytes cross. */
export { openFeed as openForEngine } from "./open-feed.js";
