/** Reads the rows of a dataset's index: a delimited table, or JSON lines. */
import { parse } from "csv-parse/sync";
import { datasetError, messageOf } from "../core/errors.js";
import { EXPECTED_COLUMNS, keyOf, mainColumnsOf, type Row, rowsOf } from "./table-columns.js";

interface Header {
  readonly delimiter: string;
  /** Its line, counted from 0. */
  readonly index: number;
  readonly keys: readonly string[];
  /** The positions of the audio and the text. */
  readonly columns: readonly number[];
}

const DELIMITERS = [",", ";", "\t"];
/** Allows for a title and notes above the header. */
const HEADER_SEARCH_LINES = 20;
const QUOTING = "Put the whole text in double quotes, and double those within it";

export function parseTable(file: string, content: string): Row[] {
  const lines = content.split(/\r\n|\r|\n/);
  const header = findHeader(lines);
  if (!header) throw datasetError(file, `found no header with ${EXPECTED_COLUMNS}`);
  const { delimiter, index, keys, columns } = header;
  const body = "\n".repeat(index + 1) + lines.slice(index + 1).join("\n");

  const checked = records(file, body, delimiter).map(({ cells, line }) => {
    if (swallowsRows(cells, header))
      throw datasetError(file, `line ${line} opens a quotation that takes in the rows after it. ${QUOTING}`);
    if (cells.slice(keys.length).some(Boolean) || cells.length <= Math.max(...columns)) {
      const advice = cells.length > keys.length && delimiter !== "\t" ? `. ${QUOTING}` : "";
      throw datasetError(file, `line ${line} has ${cells.length} cells, but the header has ${keys.length}${advice}`);
    }
    return { line, values: new Map(keys.map((key) => [key, cells[keys.indexOf(key)]])) };
  });
  return rowsOf(file, checked, delimiter === ";");
}

export function parseJsonLines(file: string, content: string): Row[] {
  const objects = content.split(/\r\n|\r|\n/).flatMap((source, index) => {
    if (source.trim() === "") return [];
    const entries = Object.entries(parseObject(file, index + 1, source));
    return { line: index + 1, values: new Map(entries.map(([name, value]) => [keyOf(name), value])) };
  });
  return rowsOf(file, objects);
}

function parseObject(file: string, line: number, source: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(source) };
  } catch (error) {
    throw datasetError(file, `line ${line} is not one JSON object (${messageOf(error)})`);
  }
}

function findHeader(lines: readonly string[]): Header | undefined {
  for (const [index, line] of lines.slice(0, HEADER_SEARCH_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const keys = line.split(delimiter).map(keyOf);
      const columns = mainColumnsOf(keys)?.map((key) => keys.indexOf(key));
      const width = line.split(delimiter).findLastIndex((name) => unquoted(name) !== "") + 1;
      if (columns) return { delimiter, index, keys: keys.slice(0, width), columns };
    }
  }
  return undefined;
}

/** Detects an unclosed quote: a cell of several lines that names recordings where rows would. */
function swallowsRows(cells: readonly string[], { delimiter, columns: [audio, text] }: Header): boolean {
  const extension = /\.\w{2,4}$/.exec(cells[audio] ?? "")?.[0] ?? ".wav";
  const recording = `(\\${extension}|\\.(wav|flac|mp3|ogg|opus|m4a)) *`;
  const row = new RegExp(audio < text ? `\\n.*${recording}${delimiter}` : `${recording}(${delimiter}.*)?\\n`, "i");
  return cells.some((cell) => cell.includes(delimiter) && row.test(cell));
}

/** `line` is the first of a record's lines. */
function records(file: string, body: string, delimiter: string): { cells: string[]; line: number }[] {
  // Common Voice leaves quotes unescaped in its tab-separated sentences, where an open one would swallow rows.
  const quote = delimiter === "\t" ? false : '"';
  const found: { cells: string[]; line: number }[] = [];
  let line = 1;
  try {
    parse(body, {
      delimiter,
      quote,
      record_delimiter: "\n",
      relax_column_count: true,
      relax_quotes: true,
      trim: Boolean(quote),
      on_record(record, { lines }) {
        const cells = quote ? record : record.map(unquoted);
        if (cells.some(Boolean)) found.push({ cells, line });
        line = lines + 1;
        return null;
      },
    });
  } catch {
    throw datasetError(file, `line ${line} has a cell that starts with a quote but does not end with one. ${QUOTING}`);
  }
  return found;
}

/** Removes the quotes only if the cell is well-formed by RFC 4180. */
function unquoted(cell: string): string {
  const inner = /^"(.*)"$/s.exec(cell.trim())?.[1];
  return inner === undefined || inner.replaceAll('""', "").includes('"') ? cell.trim() : inner.replaceAll('""', '"');
}
