import { BEAM_OPTIONS } from "../../ctc/beam/options.js";
import { ALIGN_OPTIONS, LANGUAGE_OPTIONS } from "../options.js";

const SHARED_OPTIONS = {
  language: LANGUAGE_OPTIONS.language,
  align: ALIGN_OPTIONS.align,
  alignModel: ALIGN_OPTIONS.alignModel,
};
const SEARCH_OPTIONS = {
  beam: BEAM_OPTIONS.beam,
  hotwords: BEAM_OPTIONS.hotwords,
  hotwordWeight: BEAM_OPTIONS.hotwordWeight,
};

export const PARAKEET_TDT_OPTIONS: typeof SHARED_OPTIONS & typeof SEARCH_OPTIONS = {
  ...SHARED_OPTIONS,
  ...SEARCH_OPTIONS,
};
export const PARAKEET_CTC_OPTIONS: typeof SHARED_OPTIONS & typeof BEAM_OPTIONS = { ...SHARED_OPTIONS, ...BEAM_OPTIONS };
