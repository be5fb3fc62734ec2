/** How a model holds its weights, and multiplies by them. */
export type Precision = "float32" | "int8";

export const PRECISIONS: readonly Precision[] = ["float32", "int8"];
