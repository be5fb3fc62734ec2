/** The engine's half of passing audio to it. In Node, it decodes the bytes itself. */
export { openTrack as receiveTrack } from "../open-track.js";
