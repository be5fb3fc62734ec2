export { runFinetuning } from "./run.js";
