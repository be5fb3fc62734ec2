/** "owner/model", or an old name without an owner. */
export const HUB_NAME = /^(\w[\w.-]*\/)?\w[\w.-]*$/;
