import { Vocabulary } from "ossicle";
import { expect, test } from "vitest";
import { Speller } from "../../dist/ctc/spelling.js";

test.each([
  [undefined, "Don´t—“stop”, well-known!", "don't stop well known"],
  [undefined, "Col·legi צה״ל می\u200cخواهم", "col·legi צה״ל می\u200cخواهم"],
  [undefined, "\ufeffCafe\u0301\u200bnoir ❤\ufe0f 5%\r\n", "café noir ❤ 5%"],
  ["ABEKLNOW-", "a well-known – 'bow'", "A WELL-KNOWN BOW"],
  ["мясоʼ", "М’ясо мʼясо", "мʼясо мʼясо"],
  ["ABab", "Ab, BA.", "Ab BA"],
])("for the letters %s, %j is spelt %j", (letters, text, expected) => {
  expect(new Speller(letters && Vocabulary.from(["<pad>", "|", ...letters])).spell(text)).toBe(expected);
});
