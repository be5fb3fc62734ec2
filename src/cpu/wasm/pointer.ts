import { type ComputeType, DTYPES, type DType } from "../../core/dtype.js";
import { compute, emit, type Source } from "./assembler.js";
import { convert, fromStored, joinHalves, toStored } from "./convert.js";
import { type Instruction, unsigned } from "./instructions.js";
import { Int, type IntLike, times } from "./int.js";
import { LANES, VECTOR_BYTES, Vector } from "./vector.js";

const PACKED_LOADS: Readonly<Record<number, Instruction>> = {
  2: "v128.load32_zero",
  4: "v128.load32_zero",
  8: "v128.load64_zero",
  16: "v128.load",
};

/** Where elements of one dtype lie in the heap. Loads and stores convert between that dtype and the lanes' type. */
export class Pointer {
  constructor(
    readonly dtype: DType,
    private readonly base: Int,
    /** Bytes past `base`. They become the instruction's immediate offset. */
    private readonly offset = 0,
  ) {}

  get address(): Int {
    return this.base.add(this.offset);
  }

  private get bytes(): number {
    return DTYPES[this.dtype].bytes;
  }

  /** The element `index` steps of `stride` on. */
  at(index: IntLike, stride: IntLike = 1): Pointer {
    const distance =
      typeof index === "number" ? times(index * this.bytes, stride) : times(index, times(stride, this.bytes));
    if (typeof distance === "number" && distance >= 0)
      return new Pointer(this.dtype, this.base, this.offset + distance);
    return new Pointer(this.dtype, this.base.add(distance), this.offset);
  }

  /** Adjacent elements, one for each lane. */
  load(type: ComputeType = DTYPES[this.dtype].computesIn): Vector {
    if (this.isWiderThan(type)) return joinHalves(this.load(), this.at(2).load(), type);
    return this.decode(this.read(PACKED_LOADS[LANES[type] * this.bytes]), type);
  }

  /** This one element in every lane. */
  splat(type: ComputeType = DTYPES[this.dtype].computesIn): Vector {
    if (this.isWiderThan(type)) return convert(this.splat(), type).shuffle([0, 0]);
    return this.decode(this.readOne(), type);
  }

  /** One element from each pointer. */
  static gather(pointers: readonly Pointer[], type: ComputeType): Vector {
    const [first, ...others] = pointers;
    if (first.isWiderThan(type)) {
      return joinHalves(
        Pointer.gather(pointers.slice(0, 2), "float64"),
        Pointer.gather(pointers.slice(2), "float64"),
        type,
      );
    }
    const insert = (packed: Source, pointer: Pointer, index: number): Source =>
      compute(
        "v128",
        laneInstruction("load", pointer.bytes),
        [pointer.base.source, packed],
        pointer.immediates(index + 1),
      );
    return first.decode(others.reduce(insert, first.readOne()), type);
  }

  /** To store float64, the lanes must be float64 too. */
  store(values: Vector): void {
    const packed = toStored(values, this.dtype);
    const width = values.lanes * this.bytes;
    if (width === VECTOR_BYTES) this.storeBits(packed);
    else this.write(packed, width, 0);
  }

  /** Stores one lane in this one element. */
  storeLane(values: Vector, lane = 0): void {
    this.write(toStored(values, this.dtype), this.bytes, lane);
  }

  /** A whole vector of elements as they are stored. */
  loadBits(): Vector {
    return new Vector("int32", this.read("v128.load"));
  }

  storeBits(bits: Vector): void {
    emit("v128.store", [this.base.source, bits.source], this.immediates());
  }

  /** Sets this one element to the bits of another. */
  copyFrom(source: Pointer): void {
    if (this.bytes === 4) this.storeInt(source.loadInt());
    else this.write(new Vector("int32", source.readOne()), this.bytes, 0);
  }

  loadInt(): Int {
    return new Int(compute("i32", "i32.load", [this.base.source], this.immediates()));
  }

  storeInt(value: IntLike): void {
    emit("i32.store", [this.base.source, Int.from(value).source], this.immediates());
  }

  /** Whether it takes two vectors of this dtype to fill the lanes of one of `type`. */
  private isWiderThan(type: ComputeType): boolean {
    return LANES[type] * this.bytes > VECTOR_BYTES;
  }

  private read(instruction: Instruction): Source {
    return compute("v128", instruction, [this.base.source], this.immediates());
  }

  private readOne(): Source {
    return this.read(`v128.load${this.bytes * 8}_splat` as Instruction);
  }

  private write(packed: Vector, width: number, lane: number): void {
    emit(laneInstruction("store", width), [this.base.source, packed.source], this.immediates(lane));
  }

  private decode(packed: Source, type: ComputeType): Vector {
    return fromStored(new Vector("int32", packed), this.dtype, type);
  }

  private immediates(...lane: number[]): Source {
    const anyAlignment = 0;
    return [anyAlignment, ...unsigned(this.offset), ...lane];
  }
}

function laneInstruction(action: "load" | "store", bytes: number): Instruction {
  return `v128.${action}${bytes * 8}_lane` as Instruction;
}
