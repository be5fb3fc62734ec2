import { DTYPES, type DType } from "../core/dtype.js";
import { product, roundUp, sameShape } from "../core/shape.js";
import { withLayout } from "../core/view.js";
import { allocateOnCpu, bytesOf } from "../cpu/storage.js";
import { upload } from "../gpu/storage.js";
import { packInto } from "../nn/packing.js";
import { copyInto } from "../ops/map/write.js";
import { PANEL_OUTPUTS } from "../ops/matmul/formats/float32.js";
import { PackedWeights } from "../ops/matmul/packed-weights.js";
import { Tensor } from "../tensor/tensor.js";
import { type StoredTensor, storedLength } from "./safetensors.js";

/** Weights are read and packed in chunks of about this many elements, so that packing finds them in the CPU cache. */
const PIECE_ELEMENTS = 2 ** 19;

/** `target` must cover its whole storage. */
export async function readInto(target: Tensor, stored: StoredTensor): Promise<void> {
  if (target.storage instanceof PackedWeights) return readPacked(target, stored, target.storage.groups);
  if (target.device === "gpu") {
    using staged = new Tensor(allocateOnCpu(target));
    await readInto(staged, stored);
    return upload(target, bytesOf(staged));
  }
  const { file, position, shape, dtype, strides = target.strides } = stored;
  if (dtype === target.dtype && sameShape(strides, target.strides)) return file.read(bytesOf(target), position);
  using asStored = new Tensor(allocateOnCpu({ shape: [storedLength(shape, strides)], dtype: dtype as DType }));
  await file.read(bytesOf(asStored), position);
  copyInto(target, withLayout(asStored, { shape, strides, offset: 0 }));
}

async function readPacked(target: Tensor, stored: StoredTensor, groups: number): Promise<void> {
  const { shape, dtype, strides = target.strides } = stored;
  const rowsPerPiece = groups > 1 ? shape[0] : roundUp(PIECE_ELEMENTS / product(shape.slice(1)), PANEL_OUTPUTS);
  for (let first = 0; first < shape[0]; first += rowsPerPiece) {
    using piece = new Tensor(
      allocateOnCpu({ shape: shape.with(0, Math.min(rowsPerPiece, shape[0] - first)), dtype: "float32" }),
    );
    const position = stored.position + first * strides[0] * DTYPES[dtype as DType].bytes;
    await readInto(piece, { ...stored, shape: piece.shape, strides, position });
    packInto(target, piece, first);
  }
}
