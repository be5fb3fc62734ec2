export { default as toAscii } from "any-ascii";
