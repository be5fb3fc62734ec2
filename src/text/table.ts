/** Reads the rows of a dataset's index: a delimited table, or JSON lines. */
import { parse } from "csv-parse/sync";
import { messageOf } from "../core/errors.js";
import { datasetError } from "./dataset-error.js";

export interface Row {
  /** Counted from 1, as an editor shows it. */
  readonly line: number;
  readonly audio: string;
  readonly text: string;
}

/** In order of preference, from audiofolder, NeMo and Common Voice. */
const AUDIO_COLUMNS = ["file_name", "audio_filepath", "path", "audio", "file", "filename"];
const TEXT_COLUMNS = ["transcription", "text", "sentence", "transcript"];
const DELIMITERS = [",", ";", "\t"];
/** Room for a title and notes above the header. */
const HEADER_SEARCH_LINES = 20;

const EXPECTED_COLUMNS = `an audio column (${AUDIO_COLUMNS.join(", ")}) and a text column (${TEXT_COLUMNS.join(", ")})`;

export function parseTable(file: string, content: string): Row[] {
  const lines = content.split(/\r\n|\r|\n/);
  const header = findHeader(lines);
  if (!header) throw datasetError(file, `found no header with ${EXPECTED_COLUMNS}`);
  const { delimiter, index, width, columns } = header;
  const body = "\n".repeat(index + 1) + lines.slice(index + 1).join("\n");

  return records(file, body, delimiter).map(({ cells, line }) => {
    if (cells.slice(width).some(Boolean) || cells.length <= Math.max(...columns)) {
      const advice =
        cells.length > width && delimiter !== "\t" ? ". Put a text that holds the separator in double quotes" : "";
      throw datasetError(file, `line ${line} has ${cells.length} cells, but the header has ${width}${advice}`);
    }
    return { line, audio: cells[columns[0]], text: cells[columns[1]] };
  });
}

export function parseJsonLines(file: string, content: string): Row[] {
  return content.split(/\r\n|\r|\n/).flatMap((source, index) => {
    if (source.trim() === "") return [];
    const line = index + 1;
    const record = parseObject(file, line, source);
    const [audio, text] = findColumns(Object.keys(record))?.map((column) => Object.values(record)[column]) ?? [];
    if (typeof audio !== "string" || typeof text !== "string") {
      throw datasetError(file, `line ${line} needs strings in ${EXPECTED_COLUMNS}`);
    }
    if (record.offset)
      throw datasetError(file, `line ${line} has an offset, but only whole files are read. Cut the clip out`);
    return [{ line, audio, text }];
  });
}

function parseObject(file: string, line: number, source: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(source) };
  } catch (error) {
    throw datasetError(file, `line ${line} is not one JSON object (${messageOf(error)})`);
  }
}

function findHeader(
  lines: readonly string[],
): { delimiter: string; index: number; width: number; columns: number[] } | undefined {
  for (const [index, line] of lines.slice(0, HEADER_SEARCH_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const names = line.split(delimiter).map(unquoted);
      const columns = findColumns(names);
      if (columns) return { delimiter, index, width: names.findLastIndex(Boolean) + 1, columns };
    }
  }
  return undefined;
}

/** The positions of the audio and the text. */
function findColumns(names: readonly string[]): number[] | undefined {
  const keys = names.map((name) =>
    name
      .trim()
      .toLowerCase()
      .replaceAll(/[\s-]+/g, "_"),
  );
  const chosen = [AUDIO_COLUMNS, TEXT_COLUMNS].map((choices) => choices.find((choice) => keys.includes(choice)));
  return chosen.includes(undefined) ? undefined : chosen.map((name) => keys.indexOf(name as string));
}

function records(file: string, body: string, delimiter: string): { cells: string[]; line: number }[] {
  // Common Voice leaves quotes unescaped in its tab-separated sentences, where an open one would swallow rows.
  const quote = delimiter === "\t" ? false : '"';
  const found: { cells: string[]; line: number }[] = [];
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
        if (cells.some(Boolean)) found.push({ cells, line: lines });
        return null;
      },
    });
  } catch (error) {
    throw datasetError(file, messageOf(error));
  }
  return found;
}

const unquoted = (cell: string): string => cell.trim().replace(/^"(.*)"$/, "$1");
