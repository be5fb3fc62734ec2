/**
 * The CTC forward-backward algorithm. One workgroup for each item computes alpha, with a lane for each state, while
 * another computes beta. Then a workgroup for each frame combines them. States alternate between blanks and labels. The
 * trellis columns are in device memory, so there is no cap on labels. Where they would not all fit, time is cut into
 * segments, and only their first columns are kept, as in gradient checkpointing.
 */
import { ceilDiv } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { BY_AXIS, FLAT, ROWS, source, target } from "../../gpu/arrays.js";
import { WORD_BYTES } from "../../gpu/constants.js";
import { kernel, workgroupKernel } from "../../gpu/kernel.js";
import { rowKernel, rowsOf } from "../../gpu/rows.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { rankOnGpu } from "../../ops/rank/rank.gpu.js";
import { SOFTMAX_STATS } from "../../ops/softmax/softmax.gpu.js";
import { WIDE, WIDE_WORDS, wideArray } from "./wide.gpu.js";

const COLUMNS_BYTES = 2 ** 27;
const GRADIENT_LANES = 64;

type Lattice = {
  /** `(item, frame, class)`. */
  logits: Argument;
  /** `(item, frame, part)`: a frame's maximum logit, and its sum of exp(logit - max). */
  normalisers: Argument;
  /** `(item, position)`, with the labels from position 1 on, between blanks. */
  classes: Argument;
  /** `(item, part)`: the numbers of frames and of labels. */
  lengths: Argument;
  /** Wide `(item, segment, state)`: the column before each segment, in the order of the pass. */
  checkpoints: Argument;
  /** In `checkpoints` and `columns`, the backward pass of item `i` is item `batch + i`, with its states in reverse. */
  batch: number;
  blank: number;
  segments: number;
};

/** `columns` is wide `(item, step, state)`, and step 0 is the segment's start. */
type Segment = Lattice & { columns: Argument; segment: number; segmentLength: number };

const LATTICE = /* wgsl */ `
  ${WIDE}
  fn frameCount(item: i32) -> i32 { return lengths(item, 0); }
  fn lastState(item: i32) -> i32 { return 2 * lengths(item, 1); }
  fn classOf(item: i32, state: i32) -> i32 {
    return select(params.blank, classes(item, (state + 1) / 2), state % 2 == 1);
  }

  fn probability(item: i32, frame: i32, label: i32) -> Wide {
    let logit = logits(item, frame, label);
    let maxLogit = normalisers(item, frame, 0);
    var result = wideExp(logit - maxLogit);
    // Subtracted from a large negative mask, the maximum would be lost in rounding.
    if (logit - maxLogit < -1e4) { result = times(wideExp(logit), wideExp(-maxLogit)); }
    result.mantissa /= normalisers(item, frame, 1);
    return result;
  }

  fn likelihood(item: i32) -> Wide {
    var total = checkpoints(item, params.segments, lastState(item));
    if (lastState(item) > 0) { total = plus(total, checkpoints(item, params.segments, lastState(item) - 1)); }
    return normalised(total);
  }`;

const normalisersKernel = rowKernel<{ input: Argument; normalisers: Argument }>(
  () => /* wgsl */ `
    ${SOFTMAX_STATS}

    fn eachRow(thread: RowThread) {
      let stats = softmaxStats(thread);
      if (!isLeader(thread)) { return; }
      setNormalisers(thread.row, 0, stats.max);
      setNormalisers(thread.row, 1, select(stats.sum, nan(), isZero(stats.sum)));
    }`,
);

const recursionKernel = workgroupKernel<Segment>(
  () => /* wgsl */ `
    ${LATTICE}

    fn run(group: i32, lane: i32) {
      let item = group % params.batch;
      let isBackward = group >= params.batch;
      let progress = select(params.segment, params.segments - 1 - params.segment, isBackward);
      let firstFrame = params.segment * params.segmentLength;
      let steps = clamp(frameCount(item) - firstFrame, 0, params.segmentLength);
      let last = lastState(item);

      for (var state = lane; state <= last; state += LANES) {
        var paths = ZERO;
        if (progress > 0) { paths = checkpoints(group, progress, state); } else if (state == 0) { paths = ONE; }
        setColumns(group, 0, state, paths);
      }
      for (var step = 0; step < steps; step++) {
        storageBarrier();
        let frame = firstFrame + select(step, steps - 1 - step, isBackward);
        for (var state = lane; state <= last; state += LANES) {
          let label = classOf(item, select(state, last - state, isBackward));
          var paths = columns(group, step, state);
          if (state >= 1) { paths = plus(paths, columns(group, step, state - 1)); }
          // A path may skip the blank between two labels that differ.
          if (state >= 2 && label != classOf(item, select(state - 2, last - state + 2, isBackward))) {
            paths = plus(paths, columns(group, step, state - 2));
          }
          setColumns(group, step + 1, state, normalised(times(paths, probability(item, frame, label))));
        }
      }
      for (var state = lane; state <= last; state += LANES) {
        setCheckpoints(group, progress + 1, state, columns(group, steps, state));
      }
    }`,
);

const lossKernel = kernel<Lattice & { losses: Argument }>(
  () => /* wgsl */ `
    ${LATTICE}

    fn each(item: i32) {
      let total = likelihood(item);
      var loss = select(max(-wideLog(total), 0), infinity(), total.mantissa == 0);
      for (var frame = 0; frame < frameCount(item); frame++) {
        if (isNan(normalisers(item, frame, 1))) { loss = nan(); }
      }
      setLosses(item, loss);
    }`,
);

/**
 * The softmax minus each class's posterior. `order` sorts the label positions by class, so a segmented scan sums the
 * posteriors of all classes at once, in a deterministic order.
 */
const gradientKernel = workgroupKernel<
  Segment & { order: Argument; gradient: Argument; frames: number; classCount: number; positions: number }
>(
  () => /* wgsl */ `
    ${LATTICE}
    var<workgroup> labels: array<i32, LANES>;
    var<workgroup> partialSums: array<f32, LANES>;

    fn posteriorOf(item: i32, step: i32, state: i32, total: Wide) -> f32 {
      let firstFrame = params.segment * params.segmentLength;
      let steps = min(frameCount(item) - firstFrame, params.segmentLength);
      let beta = columns(params.batch + item, steps - step, lastState(item) - state);
      let alphaBeta = times(columns(item, step + 1, state), beta);
      if (alphaBeta.mantissa == 0) { return 0; }
      // Alpha and beta both include this frame's probability.
      let paths = over(alphaBeta, probability(item, firstFrame + step, classOf(item, state)));
      return relativeTo(paths, total) / total.mantissa;
    }

    // Subtracts each lane's posterior from the gradient of its label. Equal labels must be in neighbouring lanes.
    fn subtractRuns(item: i32, frame: i32, lane: i32, label: i32, posterior: f32) {
      labels[lane] = label;
      var sum = posterior;
      for (var distance = 1; distance < LANES; distance *= 2) {
        partialSums[lane] = sum;
        workgroupBarrier();
        if (lane >= distance && labels[lane - distance] == label) { sum += partialSums[lane - distance]; }
        workgroupBarrier();
      }
      let endsRun = lane == LANES - 1 || labels[min(lane + 1, LANES - 1)] != label;
      storageBarrier();
      if (endsRun && sum != 0) { setGradient(item, frame, label, gradient(item, frame, label) - sum); }
      workgroupBarrier();
    }

    fn run(group: i32, lane: i32) {
      let item = group / params.segmentLength;
      let step = group % params.segmentLength;
      let frame = params.segment * params.segmentLength + step;
      if (frame >= params.frames) { return; }
      let total = likelihood(item);
      let contributes = frame < frameCount(item) && total.mantissa != 0;
      for (var label = lane; label < params.classCount; label += LANES) {
        let unnormalised = exponential(logits(item, frame, label) - normalisers(item, frame, 0));
        setGradient(item, frame, label, select(0, unnormalised / normalisers(item, frame, 1), contributes));
      }
      if (!contributes) { return; }

      var blankPosterior = 0f;
      for (var state = 2 * lane; state <= lastState(item); state += 2 * LANES) {
        blankPosterior += posteriorOf(item, step, state, total);
      }
      subtractRuns(item, frame, lane, params.blank, blankPosterior);
      for (var first = 0; first < params.positions; first += LANES) {
        var label = -1;
        var posterior = 0f;
        if (first + lane < params.positions) {
          let position = order(item, first + lane);
          label = classes(item, position);
          if (label != params.blank) { posterior = posteriorOf(item, step, 2 * position - 1, total); }
        }
        subtractRuns(item, frame, lane, label, posterior);
      }
    }`,
  GRADIENT_LANES,
);

export function ctcLossOnGpu([losses, gradient]: readonly View[], inputs: readonly View[], blank: number): void {
  const [logits, classes, lengths] = inputs;
  const [[batch, frames, classCount], [, positions]] = [logits.layout.shape, classes.layout.shape];
  const passes = gradient ? 2 * batch : batch;
  const maxSegmentLength = Math.floor(COLUMNS_BYTES / (passes * WIDE_WORDS * 2 * positions * WORD_BYTES)) - 1;
  const segmentLength = Math.max(Math.min(frames, Math.max(maxSegmentLength, Math.ceil(Math.sqrt(frames)))), 1);
  const segments = Math.max(ceilDiv(frames, segmentLength), 1);
  const [columns, checkpoints] = [segmentLength, segments].map((count) =>
    temporaryOnGpu("int32", [passes, count + 1, WIDE_WORDS, 2 * positions]),
  );
  const normalisers = temporaryOnGpu("float32", [batch, frames, 2]);
  normalisersKernel({ input: source(logits, ROWS), normalisers: target(normalisers, ROWS) }, rowsOf(logits, [2]));

  const lattice: Lattice = {
    logits: source(logits, BY_AXIS),
    normalisers: source(normalisers, BY_AXIS),
    classes: source(classes, BY_AXIS),
    lengths: source(lengths, BY_AXIS),
    checkpoints: wideArray(source(checkpoints, BY_AXIS)),
    batch,
    blank,
    segments,
  };
  const written = {
    checkpoints: wideArray(target(checkpoints, BY_AXIS)),
    columns: wideArray(target(columns, BY_AXIS)),
  };
  const recur = (segment: number, count: number): void =>
    recursionKernel({ ...lattice, ...written, segment, segmentLength }, count);

  for (let segment = 0; segment < segments - (gradient ? 1 : 0); segment++) recur(segment, batch);
  if (gradient) {
    const order = temporaryOnGpu("int32", [batch, positions]);
    rankOnGpu(order, classes, { axis: 1, k: positions, largest: false });
    const gradientArguments = {
      columns: wideArray(source(columns, BY_AXIS)),
      order: source(order, BY_AXIS),
      gradient: target(gradient, BY_AXIS),
    };
    for (let segment = segments - 1; segment >= 0; segment--) {
      recur(segment, passes);
      gradientKernel(
        { ...lattice, ...gradientArguments, segment, segmentLength, frames, classCount, positions },
        batch * segmentLength,
      );
    }
  }
  lossKernel({ ...lattice, losses: target(losses, FLAT) }, batch);
}
