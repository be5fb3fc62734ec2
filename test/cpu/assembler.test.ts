import { expect, test } from "vitest";
import createWabt from "wabt";
import { assemble, emit } from "../../dist/cpu/wasm/assembler.js";
import { Int, Pointer, range } from "../../dist/cpu/wasm/index.js";
import { OPCODES } from "../../dist/cpu/wasm/instructions.js";

const wabt = await createWabt();
const disassembled = (bytes) => wabt.readWasm(bytes, { threads: true, check: false }).toText({});

const STRUCTURAL = ["loop", "if", "else", "end"];

function zeroImmediates(instruction) {
  if (/v128\.const|shuffle/.test(instruction)) return new Array(16).fill(0);
  const memory = /\.(load|store)/.test(instruction) ? [0, 0] : [];
  return /_lane|^local|i32\.const|^br_if|^call/.test(instruction) ? [...memory, 0] : memory;
}

test("every instruction has the opcode that wabt knows it by", () => {
  const instructions = Object.keys(OPCODES).filter((name) => !STRUCTURAL.includes(name));
  const bytes = assemble(1, () => {
    for (const instruction of instructions) emit(instruction, [], zeroImmediates(instruction));
  });
  const body = disassembled(bytes).split("(param i32)\n")[1].split("\n").slice(0, instructions.length);
  expect(body.map((line) => line.trim().split(/[ )]/)[0])).toEqual(instructions);
});

test("a loop stores constants of every encoded length", () => {
  const values = [0, 63, 64, -64, -65, 8192, 2 ** 31 - 1, -(2 ** 31)];
  const bytes = assemble(1, ([rows]) =>
    range(0, new Int(rows), 1, (row) => {
      const start = new Pointer("int32", Int.from(0)).at(row, 100);
      for (const [index, value] of values.entries()) start.at(40 + index).storeInt(value);
    }),
  );
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  new WebAssembly.Instance(new WebAssembly.Module(bytes), { host: { memory } }).exports.run(2);
  const stored = (row) => [...new Int32Array(memory.buffer, 4 * (100 * row + 40), values.length)];
  expect([0, 1, 2].map(stored)).toEqual([values, values, values.map(() => 0)]);
});
