/** What the columns of a dataset's index mean. */
import { datasetError, type OssicleError } from "../core/errors.js";
import type { Span } from "./transcript.js";

export interface Row {
  /** Counted from 1, as an editor shows it. */
  readonly line: number;
  readonly audio: string;
  readonly text: string;
  /** Absent for the whole recording. Its end may be `Infinity`. */
  readonly part?: Span;
}

/** A row as it was written, by the keys of its columns. */
export interface Cells {
  readonly line: number;
  readonly values: ReadonlyMap<string, unknown>;
}

/** In order of preference, from audiofolder, NeMo and Common Voice. */
const AUDIO_COLUMNS = ["file_name", "audio_filepath", "path", "audio", "file", "filename"];
const TEXT_COLUMNS = ["transcription", "text", "sentence", "transcript"];
/** A name, and then its unit or format in any spelling. */
const timeColumn = (names: string): RegExp =>
  new RegExp(`^((seg|segment|audio|time)_)?(${names})(_?time)?(_(in|h+|m+|s+|m?secs?|ms|(milli)?seconds))*$`);
const [START, END, OFFSET, DURATION] = ["start|begin|onset|from", "end|stop|to", "offset", "duration|dur|length"].map(
  timeColumn,
);
const MILLISECONDS = /(?<!_ss?)_(ms|msecs?|milliseconds)$/;
/** These may also hold names or languages. */
const AMBIGUOUS_COLUMNS = ["from", "to"];
const IN_OTHER_UNITS = /^(start|begin|onset|offset|end|stop)_(samples?|frames?|min(ute)?s?|us|ns)$/;

export const EXPECTED_COLUMNS = `an audio column (${AUDIO_COLUMNS.join(", ")}) and a text column (${TEXT_COLUMNS.join(", ")})`;

export function keyOf(name: string): string {
  return (
    name
      .replaceAll(/(?<=[a-z])(?=[A-Z])/g, " ")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  ).join("_");
}

/** The keys of the audio and the text. */
export function mainColumnsOf(keys: readonly string[]): [audio: string, text: string] | undefined {
  const [audio, text] = [AUDIO_COLUMNS, TEXT_COLUMNS].map((choices) => choices.find((choice) => keys.includes(choice)));
  return audio && text ? [audio, text] : undefined;
}

/** `hasDecimalComma` settles what "1,234" means. */
export function rowsOf(file: string, records: readonly Cells[], hasDecimalComma = false): Row[] {
  const rows = records.map(({ line, values }) => {
    const keys = [...values.keys()];
    const [audio, text] = mainColumnsOf(keys)?.map((key) => values.get(key)) ?? [];
    if (typeof audio !== "string" || typeof text !== "string")
      throw datasetError(file, `line ${line} needs strings in ${EXPECTED_COLUMNS}`);
    const filled = keys.filter((key) => (values.get(key) ?? "") !== "");
    const timeError = (key: string): OssicleError =>
      datasetError(
        file,
        `line ${line} has ${JSON.stringify(values.get(key))} as its ${key}. Write seconds, as in 83.5, or a time, as in 1:23.5`,
      );
    function timeIn(column: RegExp): number | undefined {
      const key = filled.find((each) => column.test(each));
      if (!key) return undefined;
      const time = timeOf(values.get(key), MILLISECONDS.test(key), hasDecimalComma);
      if (Number.isNaN(time) && !AMBIGUOUS_COLUMNS.includes(key)) throw timeError(key);
      return Number.isNaN(time) ? undefined : time;
    }
    const start = timeIn(START);
    // Beside an onset, "offset" means the end. Alone it means the start, as in NeMo.
    const end = timeIn(END) ?? (start === undefined ? undefined : timeIn(OFFSET));
    const times = { start: start ?? timeIn(OFFSET), end, duration: () => timeIn(DURATION) || undefined };
    const unread = filled.find((key) => IN_OTHER_UNITS.test(key));
    if (unread && times.start === undefined) throw timeError(unread);
    return { line, audio, text, ...times };
  });

  // By itself, a duration only describes a file.
  const divided = new Set(rows.filter(({ start, end }) => (start ?? end) !== undefined).map(({ audio }) => audio));
  return rows.map(({ line, audio, text, start = 0, end, duration }) => {
    if (!divided.has(audio)) return { line, audio, text };
    const part = { start, end: end ?? start + (duration() ?? Infinity) };
    if (part.end <= part.start)
      throw datasetError(file, `line ${line} ends at ${part.end} s, but starts at ${start} s`);
    return { line, audio, text, part };
  });
}

/** In seconds, or NaN. */
function timeOf(value: unknown, isInMilliseconds: boolean, hasDecimalComma: boolean): number {
  const text = typeof value === "number" || typeof value === "string" ? String(value).trim() : "";
  const isAmbiguous = !hasDecimalComma && /^[1-9]\d{0,2},\d{3}$/.test(text);
  if (isAmbiguous || !/^(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)(e[-+]\d{1,2})?$/i.test(text)) return Number.NaN;
  const total = text.split(":").reduce((before, part) => 60 * before + Number(part.replace(",", ".")), 0);
  return isInMilliseconds && !text.includes(":") ? total / 1000 : total;
}
