/** From declared options to a command's flags. */
import { type Command, InvalidArgumentError } from "commander";
import * as v from "valibot";
import { flagOf, type OptionTable } from "../core/options.js";

/** `scopeOf` gives the start of a flag's help, as in "for Whisper: ". */
export function withFlags(command: Command, table: OptionTable, scopeOf = (_name: string): string => ""): Command {
  for (const [name, option] of Object.entries(table)) {
    const [{ schema, expected, argument }, flag, help] = [option, flagOf(name, option), scopeOf(name) + option.help];
    if (!argument) {
      command.option(flag, help);
      continue;
    }
    command.option(`${flag} <${argument.name}>`, help, (text) => {
      const value = argument.read(text);
      if (v.is(schema, value)) return value;
      throw new InvalidArgumentError(`Expected ${expected}.`);
    });
  }
  return command;
}
