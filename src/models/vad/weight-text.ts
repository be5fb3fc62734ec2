/**
 * Small integers as ASCII, by a Golomb code of their zigzag values. Most take one character, so a web server's gzip gets
 * near their entropy, which with base64 it misses by a sixth.
 */
const [FIRST_CODE, DIGITS, CARRY] = [40, 86, "~"];

export function integersToText(integers: Iterable<number>): string {
  return Array.from(integers, (integer) => {
    const zigzag = (integer << 1) ^ (integer >> 31);
    return CARRY.repeat(Math.floor(zigzag / DIGITS)) + String.fromCharCode(FIRST_CODE + (zigzag % DIGITS));
  }).join("");
}

export function integersOfText(text: string): number[] {
  const integers: number[] = [];
  for (let [index, zigzag] = [0, 0]; index < text.length; index++) {
    // The carry's code is that of the digit after the last.
    zigzag += text.charCodeAt(index) - FIRST_CODE;
    if (text[index] === CARRY) continue;
    integers.push((zigzag >> 1) ^ -(zigzag & 1));
    zigzag = 0;
  }
  return integers;
}
