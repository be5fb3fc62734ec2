/** Whether `value` is an object literal, as opposed to an array or an instance of a class. */
export function isPlainObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}
