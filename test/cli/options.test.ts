/** One declaration checks an option in the library and on the command line. */
import { Command } from "commander";
import { expect, test } from "vitest";
import { withFlags } from "../../dist/cli/flags.js";
import { choice, numberBetween, parseOptions, positiveNumber, toggle, wholeNumber } from "../../dist/core/options.js";
import { failure } from "../support/check.ts";

const TABLE = {
  count: wholeNumber(0, 9, ""),
  weight: numberBetween(-1, 1, ""),
  rate: positiveNumber(""),
  side: choice(["left", "right"], ""),
  triesAgain: toggle("", true),
};

function parseFlags(...flags) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  return withFlags(command, TABLE).parse(flags, { from: "user" }).opts();
}

test.each([
  ["count", [0, 9], [-1, 10, 1.5, "", " ", "many"], "a whole number from 0 to 9"],
  ["weight", [-1, 0.5, 1], [-1.01, 1.01, NaN, ""], "a number from -1 to 1"],
  ["rate", [1e-9], [0, Infinity], "a number above 0"],
  ["side", ["right"], ["up"], '"left" or "right"'],
])("%s takes %j, and says what it expects of others", (name, valid, invalid, expected) => {
  for (const value of valid) {
    expect(parseOptions("task", TABLE, { [name]: value })).toEqual({ [name]: value });
    expect(parseFlags(`--${name}=${value}`)[name]).toBe(value);
  }
  for (const value of invalid) {
    expect(() => parseOptions("task", TABLE, { [name]: value })).toThrow(
      failure("INVALID_ARGUMENT", `task: ${name} must be ${expected}`),
    );
    expect(() => parseFlags(`--${name}=${value}`)).toThrow(`Expected ${expected}.`);
  }
});

test("a switch that is on has a flag that turns it off, and takes only booleans", () => {
  expect([parseFlags(), parseFlags("--no-tries-again")]).toEqual([{ triesAgain: true }, { triesAgain: false }]);
  expect(() => parseOptions("task", TABLE, { triesAgain: "no" })).toThrow(failure("INVALID_ARGUMENT", /true or false/));
});
