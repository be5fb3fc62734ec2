/** Loaded ahead of a program, it prints the most bytes that were resident. */
const { readFileSync } = require("node:fs");

process.on("exit", () => console.error(1024 * /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]));
