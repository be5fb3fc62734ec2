import { addressOf } from "../core/files.browser.js";
import { HUB_NAME } from "./hub/name.js";

/** The engine would take a relative address from its own script's, not from the page's. */
export function fullName(model: string): string {
  return HUB_NAME.test(model) ? model : addressOf(model).href;
}
