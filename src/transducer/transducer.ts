/** The rules of a transducer's lattice. */
export interface Topology {
  readonly blank: number;
  /** The frames that a token may advance by, as in "Efficient Sequence Transduction by Jointly Predicting Tokens and Durations". */
  readonly durations: readonly number[];
  readonly maxTokensPerFrame: number;
}

/** Scores a batch of points of the lattice. A prediction is the prediction network's output together with its state. */
export interface Scorer {
  /** The prediction after each token. A text starts with the blank, which has none before it. */
  predict(tokens: readonly number[], before: readonly (Float32Array | undefined)[]): Float32Array[];
  score(frames: readonly Float32Array[], predictions: readonly Float32Array[]): Scores[];
}

/** A token that a search has emitted, over the frames that it advanced by. */
export interface Emission {
  readonly label: number;
  readonly start: number;
  readonly end: number;
  readonly probability: number;
}

/** A token sequence, as a node of their prefix tree. Its prediction is computed when a search first scores it. */
export interface Prefix {
  readonly label: number;
  readonly parent?: Prefix;
  prediction?: Float32Array;
}

/** A point of the lattice. */
export interface Query {
  readonly frame: number;
  readonly prefix: Prefix;
}

/** Log probabilities at such a point. */
export interface Scores {
  /** The likeliest tokens, best first, among which the blank may be. */
  readonly labels: readonly number[];
  readonly byRank: readonly number[];
  readonly byDuration: readonly number[];
}

/** A search of one passage yields the points that it needs scored, so that those of many passages make one batch. */
export interface Search {
  /** How many of the likeliest tokens it looks at. */
  readonly candidates: number;
  run(frameCount: number): Generator<readonly Query[], Emission[], readonly Scores[]>;
}
