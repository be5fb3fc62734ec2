/** Decodes windows with Whisper's temperature fallback, and a beam search between greedy decoding and sampling. */
import { mean } from "../../core/arrays.js";
import type { Preempt } from "../../core/steps.js";
import { beamSearch } from "../../sequence/beam-search.js";
import { generate } from "../../sequence/generate.js";
import type { Sequence, Step } from "../../sequence/stepping.js";
import { tensor } from "../../tensor/create.js";
import { Generator } from "../../tensor/random.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { WhisperModel } from "./load.js";
import { DecoderSession } from "./session.js";
import type { EncodedWindow } from "./window.js";

export interface DecodeOptions {
  /** The previous-text prompt, which conditions the decoder. */
  readonly context: readonly number[];
  /** By default there is a beam only as a fallback. */
  readonly beam?: number;
  readonly seed: number;
  readonly preempt?: Preempt;
}

export interface WindowRequest {
  readonly window: EncodedWindow;
  /** The start-of-transcript sequence: the tokens for the start, the language and the task. */
  readonly task: readonly number[];
  readonly seconds: number;
  readonly fallback: boolean;
  readonly isEnglish?: boolean;
}

export interface DecodeResult {
  /** Without the end token. */
  readonly tokens: number[];
  readonly probabilities: number[];
  readonly meanLogProbability: number;
  readonly isLooping: boolean;
}

const FALLBACK_BEAM = 5;
/** Below this mean log probability, a beam search is tried. It gains more in other languages than in English. */
const BEAM_THRESHOLD = { english: -0.25, others: -0.1 };
/** A shorter text gains little from a beam, so its threshold is lowered in proportion. */
const FEW_TOKENS = 16;
/** The beam's text has at least this share of the greedy text's tokens, less a few. */
const [MIN_BEAM_SHARE, SPARE_TOKENS] = [0.9, 4];
/** These three are the defaults of OpenAI's Whisper. */
const TEMPERATURES = [0.2, 0.4, 0.6, 0.8, 1];
const MIN_MEAN_LOG_PROBABILITY = -1;
const MAX_COMPRESSION_RATIO = 2.4;
/** More than any writing system needs. It ends a repetition loop early in a short passage. */
const MAX_TOKENS = { base: 20, perSecond: 30 };

/** The options of one decoding attempt. */
interface Search extends DecodeOptions {
  readonly minTokens?: number;
  readonly sampling?: { readonly temperature: number; readonly generator: Generator };
}

/** A greedy first attempt is made for all together, since one row is bound by memory. */
export async function decodeWindows(
  model: WhisperModel,
  requests: readonly WindowRequest[],
  options: DecodeOptions,
): Promise<DecodeResult[]> {
  const batched = (options.beam ?? 1) === 1 ? await search(model, requests, options) : [];
  const results: DecodeResult[] = [];
  for (const [index, request] of requests.entries()) {
    const first = batched[index] ?? (await search(model, [request], options))[0];
    results.push(request.fallback ? await withFallback(model, request, options, first) : first);
  }
  return results;
}

async function withFallback(
  model: WhisperModel,
  request: WindowRequest,
  options: DecodeOptions,
  first: DecodeResult,
): Promise<DecodeResult> {
  let best = first;
  async function retryBelow(min: number, changes: Partial<Search>): Promise<void> {
    if (!best.isLooping && best.meanLogProbability >= min) return;
    const [other] = await search(model, [request], { ...options, ...changes });
    const isBetter =
      other.isLooping === best.isLooping ? other.meanLogProbability > best.meanLogProbability : best.isLooping;
    if (isBetter) best = other;
  }

  // A beam would otherwise raise its score by ending the text before its hardest part.
  const minTokens = best.isLooping ? 0 : Math.floor(MIN_BEAM_SHARE * best.tokens.length) - SPARE_TOKENS;
  const beamThreshold =
    BEAM_THRESHOLD[request.isEnglish ? "english" : "others"] * Math.max(FEW_TOKENS / (best.tokens.length + 1), 1);
  if (options.beam === undefined) await retryBelow(beamThreshold, { beam: FALLBACK_BEAM, minTokens });
  const generator = new Generator(options.seed);
  // Without the context, which may be what it is repeating.
  for (const temperature of TEMPERATURES)
    await retryBelow(MIN_MEAN_LOG_PROBABILITY, { context: [], sampling: { temperature, generator } });
  return best;
}

/** Only a greedy search takes several requests. */
async function search(
  model: WhisperModel,
  requests: readonly WindowRequest[],
  { context, beam = 1, minTokens = 0, sampling, preempt }: Search,
): Promise<DecodeResult[]> {
  const { generation, config } = model;
  const prompts = requests.map(({ task }) => [...context, ...task, generation.noTimestamps]);
  const limits = requests.map(({ seconds }) =>
    Math.min(
      config.max_target_positions - prompts[0].length - 1,
      MAX_TOKENS.base + Math.ceil(MAX_TOKENS.perSecond * seconds),
    ),
  );
  const maxTokens = Math.max(...limits);
  using session = new DecoderSession(
    model,
    requests.map(({ window }) => window),
  );
  const next = session.stepFrom(prompts, maxTokens, generation.end);
  using first = suppressionMask(model, generation.suppressedAtStart);
  using early = suppressionMask(model, [generation.end]);
  using late = suppressionMask(model, []);
  const step: Step = async (last, state) => {
    await preempt?.();
    return scope(() => next(last, state).add(state.index === 0 ? first : state.index < minTokens ? early : late));
  };

  const stepping = { start: requests.map(() => generation.start), maxTokens, endTokens: [generation.end] };
  const found =
    !sampling && beam > 1
      ? (await beamSearch(step, { ...stepping, beam })).map(([best]) => best)
      : await generate(step, { ...stepping, temperature: 0, ...sampling });
  return await Promise.all(found.map((sequence, index) => resultOf(model, sequence, limits[index])));
}

/** In a batch, a sequence may have run past its own `limit`. */
async function resultOf(
  { generation, tokenizer }: WhisperModel,
  found: Sequence,
  limit: number,
): Promise<DecodeResult> {
  const tokens = found.tokens.slice(0, limit).filter((token) => token !== generation.end);
  const logProbabilities = found.logProbabilities.slice(0, limit);
  return {
    tokens,
    probabilities: logProbabilities.map(Math.exp),
    meanLogProbability: mean(logProbabilities),
    isLooping: (await compressionRatio(tokenizer.decode(tokens))) > MAX_COMPRESSION_RATIO,
  };
}

/** A logit filter, as an additive mask: suppresses `tokens`, the config's `suppress_tokens`, and control tokens. */
function suppressionMask({ config, generation, device }: WhisperModel, tokens: readonly number[]): Tensor {
  const bias = new Float32Array(config.vocab_size).fill(-Infinity, generation.end + 1);
  for (const token of [...tokens, ...generation.suppressed]) bias[token] = -Infinity;
  return tensor(bias, { device });
}

async function compressionRatio(text: string): Promise<number> {
  const plain = new Blob([text]);
  const packed = await new Response(plain.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  return plain.size / packed.byteLength;
}
