import { idAt } from "./byte-reader.js";
import type { Framing } from "./whole.js";

/** Only known names count, since programs append data of their own. */
const MP4_BOXES = "emsg free ftyp mdat meta mfra moof moov prft sidx skip ssix styp uuid wide".split(" ");

export const MP4_FRAMING: Framing = {
  firstUnit: 0,
  unitLength(fields, at) {
    if (!MP4_BOXES.includes(idAt(fields, at + 4))) return undefined;
    // A size of 1 means that a wider one follows, and 0 that the box ends with the file.
    const size = fields.getUint32(at);
    return (size === 1 ? Number(fields.getBigUint64(at + 8)) : size) || undefined;
  },
};
