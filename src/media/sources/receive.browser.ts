export { decodedTrack as receiveTrack } from "./decoded-track.js";
