/** Preloaded with --require, it prints the peak resident set size in bytes at exit. */
const { readFileSync } = require("node:fs");

process.on("exit", () => console.error(1024 * /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]));
