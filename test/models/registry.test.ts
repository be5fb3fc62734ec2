import { expect, test } from "vitest";
import { ARCHITECTURES, MODEL_OPTIONS } from "../../dist/models/architectures.js";

test.each(ARCHITECTURES)("$label shares the declaration of each option that another model takes", ({ options }) => {
  expect(Object.keys(options).filter((name) => options[name] !== MODEL_OPTIONS[name])).toEqual([]);
});
