/** An option is declared once. Its type, its check, its flag and its help all come from that. */
import * as v from "valibot";
import { describe, invalidArgument } from "./errors.js";

export interface Option<Input = unknown, Output = Input> {
  readonly schema: v.GenericSchema<Input, Output>;
  /** Ends the sentence "It must be ...". */
  readonly expected: string;
  /** What the flag does. */
  readonly help: string;
  /** The flag's argument: its name in the help, and the value that its text stands for. A switch has none. */
  readonly argument?: { readonly name: string; read(text: string): unknown };
  /** A switch's default. */
  readonly isOn?: boolean;
}

export type OptionTable = Readonly<Record<string, Option>>;

/** The options of a table, as callers give them. */
export type OptionsOf<Table extends OptionTable> = { [Name in keyof Table]?: v.InferInput<Table[Name]["schema"]> };

/** The same, once they have been checked. */
export type Parsed<Table extends OptionTable> = { [Name in keyof Table]?: v.InferOutput<Table[Name]["schema"]> };

/** Checks the values of those options that are in `table`, and gives them alone. */
export function parseOptions<Table extends OptionTable>(task: string, table: Table, given: object): Parsed<Table> {
  const entries = Object.entries(table).flatMap(([name, { schema, expected }]) => {
    const value: unknown = given[name as keyof object];
    if (value == null) return [];
    const { success, output } = v.safeParse(schema, value);
    if (!success) throw invalidArgument(`${task}: ${name}`, expected, value);
    return [[name, output]];
  });
  return Object.fromEntries(entries);
}

/** As in "--word-bonus", or "--no-fallback" for a switch that is on. */
export function flagOf(name: string, { isOn }: Option): string {
  return `--${isOn ? "no-" : ""}${name.replaceAll(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

export function toggle(help: string, isOn = false): Option<boolean> {
  return { schema: v.boolean(), expected: "true or false", help, isOn };
}

export function text(name: string, help: string, expected = "a string", isValid = (_: string) => true): Option<string> {
  return { schema: v.pipe(v.string(), v.check(isValid)), expected, help, argument: { name, read: String } };
}

export function choice<Choice extends string>(choices: readonly Choice[], help: string): Option<Choice> {
  const expected = choices.map(describe).join(" or ");
  return { schema: v.picklist(choices), expected, help, argument: { name: choices.join("|"), read: String } };
}

/** A model or a file, which is checked when it is opened. */
export function resource<Value>(name: string, help: string): Option<Value> {
  return { ...text(name, help), schema: v.custom<Value>(() => true) };
}

export function wholeNumber(min: number, max: number, help: string): Option<number> {
  const isValid = (value: number): boolean => Number.isInteger(value) && value >= min && value <= max;
  return number(`a whole number from ${min} to ${max}`, isValid, help, /^\d+$/);
}

export function numberBetween(min: number, max: number, help: string): Option<number> {
  return number(`a number from ${min} to ${max}`, (value) => value >= min && value <= max, help);
}

export function positiveNumber(help: string): Option<number> {
  return number("a number above 0", (value) => value > 0 && value < Infinity, help);
}

/** `syntax` is what the flag's text must match. */
function number(expected: string, isValid: (value: number) => boolean, help: string, syntax = /\S/): Option<number> {
  const read = (given: string): number => (syntax.test(given) ? Number(given) : Number.NaN);
  return { schema: v.pipe(v.number(), v.check(isValid)), expected, help, argument: { name: "number", read } };
}
