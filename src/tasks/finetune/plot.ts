/** A run's losses and error rates as an SVG picture. */
import { mean } from "../../core/arrays.js";
import type { EpochResult } from "./types.js";

type Point = readonly [step: number, value: number];

interface Series {
  readonly label: string;
  readonly colour: string;
  readonly points: readonly Point[];
  readonly dotted: boolean;
}

const [WIDTH, PANEL_HEIGHT] = [760, 270];
const MARGIN = { left: 56, right: 24, top: 44, bottom: 40 };
const [BLUE, ORANGE] = ["#0072b2", "#d55e00"];
/** Longer runs are averaged down to this. */
const MAX_POINTS = 400;

export function plotTraining(losses: readonly number[], history: readonly EpochResult[]): string {
  const heldOut = (label: string, colour: string, value: (result: EpochResult) => number): Series => ({
    label,
    colour,
    points: history.map((result) => [result.step, value(result)]),
    dotted: true,
  });
  const training = { label: "training", colour: BLUE, points: averaged(losses), dotted: false };
  const rates = [heldOut("words", BLUE, ({ wer }) => 100 * wer), heldOut("characters", ORANGE, ({ cer }) => 100 * cer)];
  const steps = Math.max(losses.length, 1);
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${2 * PANEL_HEIGHT}" font-family="sans-serif" font-size="12">
<title>Loss and error rates during training</title>
<rect width="100%" height="100%" fill="white"/>
<g>${panel("Loss for each character", [training, heldOut("held out", ORANGE, ({ loss }) => loss)], steps)}</g>
<g transform="translate(0 ${PANEL_HEIGHT})">${panel("Held-out error rate (%)", rates, steps)}</g>
</svg>
`;
}

function panel(title: string, series: readonly Series[], steps: number): string {
  const levels = ticksTo(Math.max(...series.flatMap(({ points }) => points.map(([, value]) => value)), 0) || 1);
  const [right, bottom] = [WIDTH - MARGIN.right, PANEL_HEIGHT - MARGIN.bottom];
  const x = (step: number): string => (MARGIN.left + (step / steps) * (right - MARGIN.left)).toFixed(1);
  const y = (value: number): string => (bottom - (value / Math.max(...levels)) * (bottom - MARGIN.top)).toFixed(1);

  const draw = ({ label, colour, points, dotted }: Series, index: number): string[] => [
    `<polyline fill="none" stroke="${colour}" stroke-width="1.5" points="${points.map(([step, value]) => `${x(step)},${y(value)}`).join(" ")}"/>`,
    ...(dotted ? points : []).map(
      ([step, value]) => `<circle cx="${x(step)}" cy="${y(value)}" r="3" fill="${colour}"/>`,
    ),
    `<text x="${right - 90 * (series.length - 1 - index)}" y="26" text-anchor="end" fill="${colour}">● ${label}</text>`,
  ];
  return [
    `<text x="${MARGIN.left}" y="26" font-size="14" font-weight="bold">${title}</text>`,
    `<text x="${x(steps / 2)}" y="${bottom + 34}" text-anchor="middle">step</text>`,
    ...levels.map((level) => `<path d="M${MARGIN.left} ${y(level)}H${right}" stroke="#ddd"/>`),
    ...levels.map((level) => `<text x="${MARGIN.left - 8}" y="${y(level)}" dy="4" text-anchor="end">${level}</text>`),
    ...ticksTo(steps)
      .filter((step) => step <= steps && Number.isInteger(step))
      .map((step) => `<text x="${x(step)}" y="${bottom + 18}" text-anchor="middle">${step}</text>`),
    ...series.flatMap(draw),
  ].join("\n");
}

/** Round numbers from 0 to at least `highest`. */
function ticksTo(highest: number): number[] {
  const unit = 10 ** Math.floor(Math.log10(highest / 5));
  const gap = unit * ([1, 2, 5].find((factor) => factor * unit * 6 >= highest) ?? 10);
  return Array.from({ length: Math.ceil(highest / gap) + 1 }, (_, index) => Number((index * gap).toPrecision(6)));
}

function averaged(losses: readonly number[]): Point[] {
  const size = Math.ceil(losses.length / MAX_POINTS);
  return Array.from({ length: Math.ceil(losses.length / size) || 0 }, (_, index) => {
    const part = losses.slice(index * size, (index + 1) * size);
    return [index * size + part.length, mean(part)];
  });
}
