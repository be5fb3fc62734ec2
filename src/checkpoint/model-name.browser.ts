import { addressOf } from "../core/files.browser.js";
import { HUB_NAME } from "./hub/name.js";

/** The engine's worker would resolve a relative URL against its own script, not against the page. */
export function fullName(model: string): string {
  return HUB_NAME.test(model) ? model : addressOf(model).href;
}
