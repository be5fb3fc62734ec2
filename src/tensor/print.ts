import { type DType, isFloat } from "../core/dtype.js";
import { formatShape, type Shape } from "../core/shape.js";
import type { Tensor } from "./tensor.js";

/** Above this many elements, only the ends of each axis are shown. */
const MAX_ELEMENTS = 1000;

const PREFIX = "tensor(";

export function printTensor(x: Tensor): string {
  return `${PREFIX}${printContent(x)}, shape=${formatShape(x.shape)}, dtype=${x.dtype})`;
}

function printContent(x: Tensor): string {
  if (x.isDisposed) return "<freed>";
  if (x.device !== "cpu") return "<on the GPU>";
  return printValues(x.data(), x.shape, x.dtype);
}

function formatValue(dtype: DType, value: number): string {
  if (dtype === "bool") return String(value > 0);
  return String(isFloat(dtype) ? Number(value.toPrecision(5)) : value);
}

/** Rows of aligned numbers as NumPy prints them, lined up under a first row that follows `PREFIX`. */
function printValues(values: ArrayLike<number>, shape: Shape, dtype: DType): string {
  const shown = (size: number): (number | undefined)[] =>
    values.length > MAX_ELEMENTS && size > 6
      ? [0, 1, 2, undefined, size - 3, size - 2, size - 1]
      : Array.from({ length: size }, (_, index) => index);
  let width = 0;

  function print(axis: number, position: number): string {
    if (axis === shape.length) {
      const text = formatValue(dtype, values[position]);
      width = Math.max(width, text.length);
      return text.padStart(width);
    }
    const items = shown(shape[axis]).map((index) =>
      index === undefined ? "..." : print(axis + 1, position * shape[axis] + index),
    );
    const lineBreaks = "\n".repeat(shape.length - 1 - axis);
    return `[${items.join(lineBreaks ? `,${lineBreaks}${" ".repeat(PREFIX.length + axis + 1)}` : ", ")}]`;
  }

  if (values.length === 0) return "[]";
  print(0, 0); // Finds the width.
  return print(0, 0);
}
