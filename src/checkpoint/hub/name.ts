/** "owner/model" or a legacy name without an owner, optionally with @ and a branch, a tag or a commit. */
export const HUB_NAME = /^((?:\w[\w.-]*\/)?\w[\w.-]*)(?:@(\w[\w.+-]*(?:\/\w[\w.+-]*)*))?$/;

/** A model's page, or one of its files' pages. */
const HUB_PAGE =
  /^(?:https?:\/\/)?(?:www\.)?(?:huggingface|hf)\.co\/([\w.-]+\/[\w.-]+)(?:\/(?:tree|blob)\/([^/?#]+)[^?#]*)?\/?(?:[?#].*)?$/;

/** The hub name for an address that was copied from a browser. Anything else stays as it is. */
export function withoutHubAddress(model: string): string {
  const [, name, revision = "main"] = HUB_PAGE.exec(model) ?? [];
  if (!name) return model;
  return revision === "main" ? name : `${name}@${revision.replaceAll(/%2F/gi, "/")}`;
}

export function splitHubName(model: string): { name: string; revision: string } {
  const [, name, revision = "main"] = HUB_NAME.exec(model) ?? [];
  return { name, revision };
}

/** The hub's own code for a file that a commit lacks. A bare 404 may come from a proxy or a mirror. */
export const isConfirmedAbsent = (headers: Headers): boolean => headers.get("x-error-code") === "EntryNotFound";
