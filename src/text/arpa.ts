/** Parses the ARPA format: the number of n-grams of each order, and then a section of them for each. */
import { sum } from "../core/arrays.js";
import { OssicleError } from "../core/errors.js";
import { type NgramData, UNKNOWN } from "../ctc/beam/ngram.js";
import { NgramBuilder } from "../ctc/beam/ngram-table.js";

/** About 6 GB in memory. */
const MAX_NGRAMS = 300_000_000;
/** The most keys that a `Map` takes is not far above. */
const MAX_WORDS = 10_000_000;
const MAX_ORDER = 1000;
/** What KenLM gives `<unk>` in a model that does not list it. */
const UNLISTED_UNKNOWN = -100;
/** Tools put a few lines of comment above the header. */
const MAX_LEADING_LINES = 1000;

export function languageModelError(name: string, problem: string): OssicleError {
  return new OssicleError("BAD_LANGUAGE_MODEL", `Cannot read ${name}: ${problem}.`);
}

export class ArpaParser {
  private lineNumber = 0;
  private stage: "preamble" | "counts" | "ngrams" | "end" = "preamble";
  private readonly counts: number[] = [];
  /** The order of the section under way, and how many of its n-grams are still to come. */
  private order = 0;
  private remaining = 0;
  private readonly words = new Map<string, number>();
  private builder: NgramBuilder | undefined;

  constructor(private readonly name: string) {}

  push(source: string): void {
    this.lineNumber++;
    // Other kinds of space can be part of a word.
    const fields = source.match(/[^ \t]+/g);
    if (!fields || this.stage === "end") return;
    if (this.stage === "preamble") this.awaitHeader(fields[0]);
    else if (fields[0].startsWith("\\")) this.nextSection(fields[0]);
    else if (this.stage === "counts") this.addCount(fields.join(""));
    else this.addNgram(fields);
  }

  finish(): NgramData {
    if (this.stage === "preamble") throw this.notArpa();
    if (this.stage !== "end") throw languageModelError(this.name, "it is cut short, before its \\end\\ line");
    const { words, counts } = this;
    const builder = this.builder as NgramBuilder;
    if (!words.has(UNKNOWN)) builder.add([this.newWord(UNKNOWN)], UNLISTED_UNKNOWN, 0);
    return {
      id: crypto.randomUUID(),
      order: counts.length,
      size: sum(counts),
      words: [...words.keys()].join("\n"),
      table: builder.table,
    };
  }

  private awaitHeader(field: string): void {
    if (field === "\\data\\") this.stage = "counts";
    else if (this.lineNumber > MAX_LEADING_LINES) throw this.notArpa();
  }

  private addCount(line: string): void {
    const [, order, count] = /^ngram(\d+)=(\d+)$/.exec(line) ?? [];
    if (Number(order) !== this.counts.length + 1)
      throw this.lineError(`should be "ngram ${this.counts.length + 1}=" and a count`);
    if (this.counts.push(Number(count)) > MAX_ORDER) throw this.lineError(`passes the limit of order ${MAX_ORDER}`);
    if (sum(this.counts) > MAX_NGRAMS || this.counts[0] > MAX_WORDS) {
      throw languageModelError(
        this.name,
        `it passes the limit of ${MAX_NGRAMS} n-grams or ${MAX_WORDS} words. Prune it`,
      );
    }
  }

  private nextSection(heading: string): void {
    const { counts } = this;
    if (counts.length === 0) throw this.lineError("comes before any count of n-grams");
    if (this.remaining > 0)
      throw this.lineError(`ends the ${this.order}-grams ${this.remaining} short of the header's count`);
    const isOver = counts.slice(this.order).every((count) => count === 0) && heading === "\\end\\";
    const expected = this.order < counts.length ? `\\${this.order + 1}-grams:` : "\\end\\";
    if (!isOver && heading !== expected) throw this.lineError(`should be ${expected}`);
    // One more word than it lists, in case `<unk>` is not among them.
    this.builder ??= new NgramBuilder(counts[0] + 1, sum(counts) + 1, sum(counts.slice(0, -1)) + 1);
    this.stage = isOver ? "end" : "ngrams";
    this.remaining = counts[this.order++];
  }

  private addNgram(fields: readonly string[]): void {
    const { order } = this;
    if (this.remaining-- === 0) throw this.lineError(`is one ${order}-gram more than the header's count`);
    const [logProbability, backoff] = [parseLog10(fields[0]), parseLog10(fields[order + 1] ?? "0")];
    if (fields.length <= order || fields.length > order + 2 || Number.isNaN(logProbability + backoff)) {
      throw this.lineError(`should be a log probability, a ${order}-gram, and perhaps a back-off`);
    }
    const words = fields.slice(1, order + 1).map((word) => this.idOf(word === "<UNK>" ? UNKNOWN : word));
    (this.builder as NgramBuilder).add(words, logProbability, order < this.counts.length ? backoff : 0);
  }

  private idOf(word: string): number {
    const id = this.words.get(word) ?? (this.order === 1 ? this.newWord(word) : undefined);
    if (id === undefined)
      throw this.lineError(`has the word ${JSON.stringify(word.slice(0, 80))}, which is not among the 1-grams`);
    return id;
  }

  private newWord(word: string): number {
    return this.words.set(word, this.words.size).size - 1;
  }

  private notArpa(): OssicleError {
    return languageModelError(this.name, "it has no \\data\\ header, so it is not an ARPA language model");
  }

  private lineError(problem: string): OssicleError {
    return languageModelError(this.name, `line ${this.lineNumber} ${problem}`);
  }
}

/** ARPA files write log10(0) as -99. NaN if the field is not a number. */
function parseLog10(field: string): number {
  const value = Number(field);
  return Number.isFinite(Math.fround(value)) ? value : /^-inf/i.test(field) ? -99 : Number.NaN;
}
