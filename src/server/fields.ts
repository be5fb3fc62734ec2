import * as v from "valibot";
import type { Option, OptionTable, Parsed } from "../core/options.js";
import { decodeText } from "../text/decode-text.js";
import { ApiError, invalidField } from "./errors.js";

/** A form's fields besides the audio. One that is empty counts as absent, and one that is unknown is ignored. */
export class Fields {
  private readonly values = new Map<string, Uint8Array[]>();

  /** Clients write a list as `name[]`, `name[0]` or a repeated `name`. */
  add(field: string, bytes: Uint8Array): void {
    const name = String(field).replace(/\[\d*\]$/, "");
    if (bytes.length > 0) this.values.set(name, [...(this.values.get(name) ?? []), bytes]);
  }

  list(name: string, encoding?: string): string[] {
    return (this.values.get(name) ?? []).map((bytes) => {
      const decoded = decodeText(bytes, encoding);
      if ("text" in decoded) return decoded.text;
      throw new ApiError(400, "invalid_value", `Cannot read ${name}: ${decoded.problem}.`, name);
    });
  }

  text(name: string, encoding?: string): string | undefined {
    return this.list(name, encoding).at(-1);
  }

  /** The options of a table, from the fields that have their names in snake case. */
  options<Table extends OptionTable>(table: Table): Parsed<Table> {
    const entries = Object.entries(table).flatMap(([name, option]) => {
      const field = name.replaceAll(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
      const given = this.text(field);
      if (given === undefined) return [];
      return [[name, checked(field, option, option.argument?.read(given) ?? BOOLEANS.get(given.toLowerCase()))]];
    });
    return Object.fromEntries(entries);
  }
}

const BOOLEANS = new Map(Object.entries({ true: true, false: false, 1: true, 0: false }));

export function checked<Output>(
  field: string,
  option: Option<never, Output> | Option<unknown, Output>,
  value: unknown,
): Output {
  const { success, output } = v.safeParse(option.schema, value);
  if (success) return output;
  throw invalidField(field, option.expected);
}
