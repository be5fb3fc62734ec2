/**
 * A workgroup takes each item through time, with a lane for each state, and a second one goes backwards meanwhile. Then
 * a workgroup for each frame joins the two. States are the blanks and labels by turns. Their columns lie in device
 * memory, so there is no cap on labels. Where all columns would not fit, time is cut into segments, and only the starts
 * are kept.
 */
import { ceilDiv } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { BY_AXIS, FLAT, ROWS, source, target } from "../../gpu/arrays.js";
import { WORD_BYTES } from "../../gpu/constants.js";
import { kernel, workgroupKernel } from "../../gpu/kernel.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { rowsOf, teamKernel } from "../../gpu/teams.js";
import { rankOnGpu } from "../../ops/rank/rank.gpu.js";
import { ODDS_OF_ROW } from "../../ops/softmax/softmax.gpu.js";
import { ofWides, WIDE, WIDE_WORDS } from "./wide.gpu.js";

const COLUMNS_BYTES = 2 ** 27;
const GRADIENT_LANES = 64;

type Lattice = {
  /** `(item, frame, class)`. */
  logits: Argument;
  /** `(item, frame, part)`: a frame's largest logit, and the total of its odds against that. */
  normalisers: Argument;
  /** `(item, place)`, with the labels from place 1 on, between blanks. */
  classes: Argument;
  /** `(item, part)`: the numbers of frames and of labels. */
  sizes: Argument;
  /** Wide `(item, segment, state)`: the column before each segment, in the order that they are gone through. */
  starts: Argument;
  /** In `starts` and `columns`, the backward pass of item `i` is item `batch + i`, with its states in reverse. */
  batch: number;
  blank: number;
  segments: number;
};

/** `columns` is wide `(item, step, state)`, and step 0 is the segment's start. */
type Segment = Lattice & { columns: Argument; segment: number; segmentLength: number };

const LATTICE = /* wgsl */ `
  ${WIDE}
  fn frameCount(item: i32) -> i32 { return sizes(item, 0); }
  fn lastState(item: i32) -> i32 { return 2 * sizes(item, 1); }
  fn classOf(item: i32, state: i32) -> i32 { return select(given.blank, classes(item, (state + 1) / 2), state % 2 == 1); }

  fn probability(item: i32, frame: i32, label: i32) -> Wide {
    let logit = logits(item, frame, label);
    let peak = normalisers(item, frame, 0);
    var odds = wideExp(logit - peak);
    // Beside a large mask, the peak would be rounded away.
    if (logit - peak < -1e4) { odds = times(wideExp(logit), wideExp(-peak)); }
    odds.mantissa /= normalisers(item, frame, 1);
    return odds;
  }

  fn allPaths(item: i32) -> Wide {
    var total = starts(item, given.segments, lastState(item));
    if (lastState(item) > 0) { total = plus(total, starts(item, given.segments, lastState(item) - 1)); }
    return normalised(total);
  }`;

const normalisersKernel = teamKernel<{ input: Argument; normalisers: Argument }>(
  () => /* wgsl */ `
    ${ODDS_OF_ROW}

    fn eachRow(seat: Seat) {
      let odds = oddsOfRow(seat);
      if (!leads(seat)) { return; }
      setNormalisers(seat.row, 0, odds.peak);
      setNormalisers(seat.row, 1, select(odds.total, nan(), isZero(odds.total)));
    }`,
);

const recursionKernel = workgroupKernel<Segment>(
  () => /* wgsl */ `
    ${LATTICE}

    fn run(group: i32, lane: i32) {
      let item = group % given.batch;
      let isBackward = group >= given.batch;
      let progress = select(given.segment, given.segments - 1 - given.segment, isBackward);
      let firstFrame = given.segment * given.segmentLength;
      let steps = clamp(frameCount(item) - firstFrame, 0, given.segmentLength);
      let last = lastState(item);

      for (var state = lane; state <= last; state += LANES) {
        var paths = ZERO;
        if (progress > 0) { paths = starts(group, progress, state); } else if (state == 0) { paths = ONE; }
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
        setStarts(group, progress + 1, state, columns(group, steps, state));
      }
    }`,
);

const lossKernel = kernel<Lattice & { losses: Argument }>(
  () => /* wgsl */ `
    ${LATTICE}

    fn each(item: i32) {
      let total = allPaths(item);
      var loss = select(max(-wideLog(total), 0), infinity(), total.mantissa == 0);
      for (var frame = 0; frame < frameCount(item); frame++) {
        if (isNan(normalisers(item, frame, 1))) { loss = nan(); }
      }
      setLosses(item, loss);
    }`,
);

/**
 * The softmax, less each class's share of the paths. `order` sorts the places by class, so a class's share is the sum
 * of a run of neighbours. A scan that stops at the edges of runs finds all those sums at once, always in the same
 * order.
 */
const gradientKernel = workgroupKernel<
  Segment & { order: Argument; gradient: Argument; frames: number; classCount: number; places: number }
>(
  () => /* wgsl */ `
    ${LATTICE}
    var<workgroup> labels: array<i32, LANES>;
    var<workgroup> shares: array<f32, LANES>;

    fn shareOf(item: i32, step: i32, state: i32, total: Wide) -> f32 {
      let firstFrame = given.segment * given.segmentLength;
      let steps = min(frameCount(item) - firstFrame, given.segmentLength);
      let both = times(columns(item, step + 1, state), columns(given.batch + item, steps - step, lastState(item) - state));
      if (both.mantissa == 0) { return 0; }
      // Both passes have counted this frame.
      return relativeTo(over(both, probability(item, firstFrame + step, classOf(item, state))), total) / total.mantissa;
    }

    // Takes each lane's share off the gradient of its label. Equal labels must be in neighbouring lanes.
    fn subtractRuns(item: i32, frame: i32, lane: i32, label: i32, share: f32) {
      labels[lane] = label;
      var sum = share;
      for (var reach = 1; reach < LANES; reach *= 2) {
        shares[lane] = sum;
        workgroupBarrier();
        if (lane >= reach && labels[lane - reach] == label) { sum += shares[lane - reach]; }
        workgroupBarrier();
      }
      let endsRun = lane == LANES - 1 || labels[min(lane + 1, LANES - 1)] != label;
      storageBarrier();
      if (endsRun && sum != 0) { setGradient(item, frame, label, gradient(item, frame, label) - sum); }
      workgroupBarrier();
    }

    fn run(group: i32, lane: i32) {
      let item = group / given.segmentLength;
      let step = group % given.segmentLength;
      let frame = given.segment * given.segmentLength + step;
      if (frame >= given.frames) { return; }
      let total = allPaths(item);
      let counts = frame < frameCount(item) && total.mantissa != 0;
      for (var label = lane; label < given.classCount; label += LANES) {
        let odds = exponential(logits(item, frame, label) - normalisers(item, frame, 0));
        setGradient(item, frame, label, select(0, odds / normalisers(item, frame, 1), counts));
      }
      if (!counts) { return; }

      var ofBlanks = 0f;
      for (var state = 2 * lane; state <= lastState(item); state += 2 * LANES) { ofBlanks += shareOf(item, step, state, total); }
      subtractRuns(item, frame, lane, given.blank, ofBlanks);
      for (var first = 0; first < given.places; first += LANES) {
        var label = -1;
        var share = 0f;
        if (first + lane < given.places) {
          let place = order(item, first + lane);
          label = classes(item, place);
          if (label != given.blank) { share = shareOf(item, step, 2 * place - 1, total); }
        }
        subtractRuns(item, frame, lane, label, share);
      }
    }`,
  GRADIENT_LANES,
);

export function ctcLossOnGpu([losses, gradient]: readonly View[], inputs: readonly View[], blank: number): void {
  const [logits, classes, sizes] = inputs;
  const [[batch, frames, classCount], [, places]] = [logits.layout.shape, classes.layout.shape];
  const passes = gradient ? 2 * batch : batch;
  const fitting = Math.floor(COLUMNS_BYTES / (passes * WIDE_WORDS * 2 * places * WORD_BYTES)) - 1;
  const segmentLength = Math.max(Math.min(frames, Math.max(fitting, Math.ceil(Math.sqrt(frames)))), 1);
  const segments = Math.max(ceilDiv(frames, segmentLength), 1);
  const [columns, starts] = [segmentLength, segments].map((count) =>
    temporaryOnGpu("int32", [passes, count + 1, WIDE_WORDS, 2 * places]),
  );
  const normalisers = temporaryOnGpu("float32", [batch, frames, 2]);
  normalisersKernel({ input: source(logits, ROWS), normalisers: target(normalisers, ROWS) }, rowsOf(logits, [2]));

  const lattice: Lattice = {
    logits: source(logits, BY_AXIS),
    normalisers: source(normalisers, BY_AXIS),
    classes: source(classes, BY_AXIS),
    sizes: source(sizes, BY_AXIS),
    starts: ofWides(source(starts, BY_AXIS)),
    batch,
    blank,
    segments,
  };
  const written = { starts: ofWides(target(starts, BY_AXIS)), columns: ofWides(target(columns, BY_AXIS)) };
  const recur = (segment: number, count: number): void =>
    recursionKernel({ ...lattice, ...written, segment, segmentLength }, count);

  for (let segment = 0; segment < segments - (gradient ? 1 : 0); segment++) recur(segment, batch);
  if (gradient) {
    const order = temporaryOnGpu("int32", [batch, places]);
    rankOnGpu(order, classes, { axis: 1, k: places, largest: false });
    const joining = {
      columns: ofWides(source(columns, BY_AXIS)),
      order: source(order, BY_AXIS),
      gradient: target(gradient, BY_AXIS),
    };
    for (let segment = segments - 1; segment >= 0; segment--) {
      recur(segment, passes);
      gradientKernel(
        { ...lattice, ...joining, segment, segmentLength, frames, classCount, places },
        batch * segmentLength,
      );
    }
  }
  lossKernel({ ...lattice, losses: target(losses, FLAT) }, batch);
}
