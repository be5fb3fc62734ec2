/** A restricted unpickler. It runs no code from the file: the caller resolves each global from an allowlist. */
import { dataViewOf } from "../media/sources/byte-reader.js";

/**
 * Python's tuples and lists become arrays, and its dicts maps. A persistent id is returned as it is.
 * Throws a plain error at anything malformed.
 *
 * `resolve` throws for any global that it does not know. Only a function that it returns can be called.
 */
export function unpickle(bytes: Uint8Array, resolve: (name: string) => unknown): unknown {
  const view = dataViewOf(bytes);
  const stack: unknown[] = [];
  const marks: number[] = [];
  const memo = new Map<number, unknown>();
  let position = 0;

  function skip(count: number): number {
    if (count < 0 || position + count > bytes.length) throw new Error("it is cut short");
    position += count;
    return position - count;
  }

  function pop(count: number): unknown[] {
    if (!(count >= 0 && count <= stack.length)) throw new Error("it takes more from its stack than is there");
    return stack.splice(stack.length - count);
  }

  const byte = (): number => bytes[skip(1)];
  const word = (): number => view.getUint32(skip(4), true);
  const text = (length: number): string => new TextDecoder().decode(bytes.subarray(skip(length), position));
  const line = (): string => text(bytes.indexOf(0x0a, position) + 1 - position).trimEnd();
  const long = (length: number): number =>
    Number(
      BigInt.asIntN(
        8 * length,
        bytes.subarray(skip(length), position).reduceRight((sum, each) => (sum << 8n) | BigInt(each), 0n),
      ),
    );
  const sinceMark = (): unknown[] => pop(stack.length - (marks.pop() ?? Number.NaN));

  function setItems(items: readonly unknown[]): void {
    const target = stack.at(-1);
    if (!(target instanceof Map)) throw new Error("it sets items of what is no dict");
    for (let index = 0; index < items.length; index += 2) target.set(items[index], items[index + 1]);
  }

  function append(items: readonly unknown[]): void {
    const target = stack.at(-1);
    if (!Array.isArray(target)) throw new Error("it appends to what is no list");
    for (const item of items) target.push(item);
  }

  function call([callee, parameters]: readonly unknown[]): unknown {
    if (typeof callee !== "function" || !Array.isArray(parameters)) throw new Error("it calls what is no function");
    return callee(parameters);
  }

  // By opcode, with each one's name in Python's pickletools.
  const values: Readonly<Record<string, () => unknown>> = {
    N: () => undefined, // NONE
    "\x88": () => true, // NEWTRUE
    "\x89": () => false, // NEWFALSE
    K: byte, // BININT1
    M: () => view.getUint16(skip(2), true), // BININT2
    J: () => word() | 0, // BININT
    "\x8a": () => long(byte()), // LONG1
    G: () => view.getFloat64(skip(8)), // BINFLOAT
    X: () => text(word()), // BINUNICODE
    "\x8c": () => text(byte()), // SHORT_BINUNICODE
    ")": () => [], // EMPTY_TUPLE
    "\x85": () => pop(1), // TUPLE1
    "\x86": () => pop(2), // TUPLE2
    "\x87": () => pop(3), // TUPLE3
    t: sinceMark, // TUPLE
    "]": () => [], // EMPTY_LIST
    "}": () => new Map(), // EMPTY_DICT
    h: () => memo.get(byte()), // BINGET
    j: () => memo.get(word()), // LONG_BINGET
    c: () => resolve(`${line()}.${line()}`), // GLOBAL
    "\x93": () =>
      resolve(
        pop(2)
          .map((part) => (typeof part === "string" ? part : "?"))
          .join("."),
      ), // STACK_GLOBAL
    Q: () => pop(1)[0], // BINPERSID
    R: () => call(pop(2)), // REDUCE
  };
  const actions: Readonly<Record<string, () => unknown>> = {
    "\x80": byte, // PROTO
    "\x95": () => skip(8), // FRAME
    "(": () => marks.push(stack.length), // MARK
    q: () => memo.set(byte(), stack.at(-1)), // BINPUT
    r: () => memo.set(word(), stack.at(-1)), // LONG_BINPUT
    "\x94": () => memo.set(memo.size, stack.at(-1)), // MEMOIZE
    s: () => setItems(pop(2)), // SETITEM
    u: () => setItems(sinceMark()), // SETITEMS
    a: () => append(pop(1)), // APPEND
    e: () => append(sinceMark()), // APPENDS
    b: () => pop(1), // BUILD: the object's state, which is ignored
  };

  for (;;) {
    const opcode = String.fromCharCode(byte());
    if (opcode === ".") return pop(1)[0];
    if (opcode in values) stack.push(values[opcode]());
    else if (opcode in actions) actions[opcode]();
    else
      throw new Error(`it has the instruction 0x${opcode.charCodeAt(0).toString(16)}, which plain data does not need`);
  }
}
