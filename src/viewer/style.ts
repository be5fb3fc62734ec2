/**
 * Its colours are also the page's. The grades differ in their underline too, for those who cannot tell the colours
 * apart.
 */
export const VIEWER_STYLE = `
:root { color-scheme: light dark; --page: #fff; --ink: #1c2024; --faint: #59616b; --wave: #33404d; --rule: #e2e5e9;
  --sure: #d5ebfa; --fair: #ffe9a8; --poor: #ffbfae; --estimated: #e4e4e8; }
@media (prefers-color-scheme: dark) {
  :root { --page: #15181c; --ink: #eceef1; --faint: #a3acb7; --wave: #cfd8e2; --rule: #2c3138;
    --sure: #1b3f59; --fair: #5e4a0c; --poor: #7a2e1c; --estimated: #383b42; }
}
.time, .word { border: 0; padding: 0; background: none; color: inherit; font: inherit; }
button.time, button.word { cursor: pointer; scroll-margin: 11rem 0 3rem; }
.legend { color: var(--faint); font-size: .875rem; line-height: 2; white-space: pre-line; }
.legend .word { white-space: nowrap; }
.warnings { padding: 0; list-style: none; }
.warnings li { margin: .25rem 0; padding: .25rem .75rem; border-left: 4px solid var(--poor); overflow-wrap: anywhere; }
.time { margin-right: .75rem; color: var(--faint); font-size: .875rem; font-variant-numeric: tabular-nums; }
.time:hover { text-decoration: underline; }
.row { padding: .5rem 0; content-visibility: auto; contain-intrinsic-size: auto 8rem; }
.row canvas { display: block; width: 100%; height: 56px; cursor: pointer; }
.row p { margin: .4rem 4px 0; line-height: 2; }
.word { padding: 0 .2em; border-radius: 3px; color: var(--ink); line-height: 1.5; overflow-wrap: anywhere; }
.sure { background: var(--sure); }
.fair { background: var(--fair); text-decoration: underline; }
.poor { background: var(--poor); text-decoration: underline wavy; }
.estimated { background: var(--estimated); text-decoration: underline dotted; }
button.word:hover { outline: 2px solid var(--ink); }
.word.playing { background: var(--ink); color: var(--page); }
.time:focus-visible, button.word:focus-visible { outline: 2px solid var(--ink); outline-offset: 2px; }
@media (forced-colors: active) { .word.playing { outline: 3px solid Highlight; } }
`;
