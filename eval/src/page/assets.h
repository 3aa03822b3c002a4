#pragma once

// The fixed parts of report.html.
namespace dl4cpp::eval {

/// The policy keeps the page from loading anything.
inline constexpr const char* kHead = R"html(<!doctype html>
<html lang=en><head><meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
)html";

inline constexpr const char* kStyle = R"css(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --soft: #626c7e; --rule: #e3e6ec;
        --right: 37 99 205; --wrong: 214 76 28; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e6e9ef; --soft: #98a2b4; --rule: #2d3442;
          --right: 84 140 240; --wrong: 238 112 66; }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: var(--page); color: var(--ink); font: 14px/1.45 Inter, system-ui, sans-serif;
       print-color-adjust: exact; }
main { max-width: 1240px; margin: auto; padding: 28px clamp(10px, 3vw, 32px) 48px; }
h1, h2, h3, p, dd { overflow-wrap: anywhere; }
h1 { margin: 0 0 6px; font-size: 28px; line-height: 1.2; letter-spacing: -.02em; }
h2 { margin: 32px 0 12px; font-size: 20px; }
h3 { margin: 0 0 8px; font-size: 15px; }
header p { margin: 0; color: rgb(var(--right)); font-weight: 600; }
dl, dd, figure { margin: 0; }
dt, small, .note { color: var(--soft); }
.note { margin: 0 0 14px; font-size: 13px; }
h3 + .note { margin: -6px 0 10px; }
.facts { display: flex; flex-wrap: wrap; gap: 2px 22px; margin-bottom: 20px; }
.facts dt, .facts dd { display: inline; }
.facts dt { margin-right: 6px; }

.card, .tiles div { min-width: 0; background: var(--card); border: 1px solid var(--rule); border-radius: 10px; }
.card { margin: 0 0 14px; padding: 16px; break-inside: avoid; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(130px, 1fr)); gap: 10px; margin-bottom: 10px; }
.tiles div { padding: 11px 14px; }
.tiles dt { font-size: 13px; }
.tiles dd { font-size: 23px; font-weight: 600; letter-spacing: -.02em; }
.tiles div:first-child dd { color: rgb(var(--right)); }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(320px, 100%), 1fr)); gap: 0 14px; }
.split { display: flex; flex-wrap: wrap; gap: 0 14px; }
.split > .card { flex: 3 1 auto; max-width: 100%; }
.split > .card:has(.overview) { flex-basis: 480px; }
.split > .card:has(details[open]) { flex-basis: 100%; }
.split > div { display: flex; flex: 2 1 380px; flex-direction: column; min-width: 0; }
.split > div > :last-child { flex: 1; }
.scroll { max-height: max(85vh, 720px); overflow: auto; }
pre, code { font: 12px/1.5 ui-monospace, "DejaVu Sans Mono", monospace; }
pre { overflow: auto; }
.model { display: flex; flex-wrap: wrap; gap: 0 14px; align-items: flex-start; }
.model pre { flex: 1 1 420px; }
svg.diagram { max-width: 100%; }
svg.diagram text { font-size: 12px; fill: var(--ink); }
svg.diagram text.soft { font-size: 11px; fill: var(--soft); }
.diagram rect { fill: var(--page); stroke: var(--rule); }
.diagram rect.block { fill: rgb(var(--right) / .1); stroke: rgb(var(--right)); }
.diagram .edge { fill: none; stroke: var(--soft); }
summary { margin: 10px 0; color: rgb(var(--right)); cursor: pointer; }

#verdict { border-left: 5px solid rgb(var(--right)); }
#verdict.good { border-left-color: #2f9e62; } #verdict.mixed { border-left-color: #e8a02a; } #verdict.bad { border-left-color: #d8434e; }
#verdict p { max-width: 100ch; margin: 0 0 4px; font-size: 16px; }
#verdict .scroll { max-width: 860px; margin-top: 12px; }
ul.bars { display: grid; grid-template-columns: fit-content(40%) 1fr auto; align-items: center; gap: 4px 10px; margin: 0; padding: 0;
          font-size: 13px; font-variant-numeric: tabular-nums; }
ul.bars li { display: contents; }
ul.bars span { overflow: hidden; text-overflow: ellipsis; white-space: pre; }
ul.bars b { display: block; height: 11px; border-radius: 3px; background: rgb(var(--right)); }
.slider { display: block; max-width: 360px; margin: 14px auto 0; font-size: 13px; text-align: center; font-variant-numeric: tabular-nums; }
.slider input { display: block; width: 100%; margin: 0 0 4px; accent-color: rgb(var(--right)); }
.slider output { white-space: pre-line; }

table { border-spacing: 0; font-variant-numeric: tabular-nums; }
th { position: sticky; background: var(--card); }
thead th { top: 0; }
.figures { width: 100%; font-size: 13px; }
.figures th, .figures td { padding: 5px 8px; border-bottom: 1px solid var(--rule); text-align: right; white-space: nowrap; }
.figures tr:last-child td { border: 0; }
.figures tbody tr:hover { background: var(--page); }
.figures .name { text-align: left; }
.figures td.name { min-width: 90px; max-width: 240px; white-space: pre-wrap; overflow-wrap: anywhere; }
.figures button { all: unset; color: var(--soft); font-weight: 500; cursor: pointer; }
.figures button:focus-visible { outline: auto; }
[aria-sort=ascending] button::after { content: " ↑"; }
[aria-sort=descending] button::after { content: " ↓"; }

.right { --hue: var(--right); } .wrong { --hue: var(--wrong); }
.s1 { --depth: .1; } .s2 { --depth: .2; } .s3 { --depth: .31; } .s4 { --depth: .43; }
.s5 { --depth: .55; } .s6 { --depth: .76; } .s7 { --depth: .88; } .s8 { --depth: 1; }
.matrix { margin: auto; font-size: 13px; line-height: 1.15; }
.matrix td { width: 50px; min-width: 44px; height: 42px; border: 1px solid var(--card); border-radius: 5px;
             background: rgb(var(--hue) / var(--depth)); font-weight: 600; text-align: center; }
.matrix td:empty { background: var(--page); }
.matrix td[tabindex] { cursor: pointer; }
.matrix td.chosen { outline: 2px solid var(--ink); outline-offset: -2px; }
.matrix small { display: block; color: inherit; font-size: 10px; font-weight: 400; }
.matrix :is(.s6, .s7, .s8) { color: #fff; }
.matrix th { padding: 4px 6px; font-weight: 500; }
.matrix th span { display: block; max-inline-size: min(130px, 24vw); overflow: hidden; text-overflow: ellipsis; white-space: pre; }
.matrix tbody th, .matrix .corner { left: 0; text-align: right; }
.matrix tbody th span { margin-left: auto; }
.matrix thead th { vertical-align: bottom; }
.matrix .corner { z-index: 1; color: var(--soft); font-size: 11px; font-weight: 400; white-space: nowrap; }
.upright thead span { margin: auto; writing-mode: vertical-rl; rotate: 180deg; }
.few td { width: 112px; height: 80px; font-size: 20px; }
.few small { font-size: 12px; }
.many td { min-width: 36px; height: 30px; font-size: 11px; }
.overview { display: block; width: 100%; max-width: 640px; margin: auto; outline: 1px solid var(--rule); }
.overview path { fill: rgb(var(--hue) / calc(.3 + .7 * var(--depth))); }
.overview path:hover { stroke: var(--ink); stroke-width: 2px; vector-effect: non-scaling-stroke; }
.card:has(details[open]) .overview { display: none; }

.c0 { color: #2f6fd6; } .c1 { color: #e8802a; } .c2 { color: #2f9e62; } .c3 { color: #d8434e; } .c4 { color: #8b62cc; }
.c5 { color: #96684c; } .c6 { color: #dd6fb5; } .c7 { color: #7c8698; } .c8 { color: #a9a81f; } .c9 { color: #1fabc0; }
.plot { display: block; width: 100%; max-width: 520px; margin: auto; overflow: visible; }
.plot text { fill: var(--soft); font-size: 12px; text-anchor: middle; }
.plot .y { text-anchor: end; dominant-baseline: central; }
.plot .label { fill: var(--ink); }
.plot path { fill: none; stroke: currentColor; stroke-linecap: round; stroke-linejoin: round; }
.plot .grid { stroke: var(--rule); }
.plot .guide { stroke: var(--soft); stroke-dasharray: 3 5; }
.plot .line { stroke-width: 1.8; }
.plot g:hover .line { stroke-width: 3.5; }
.plot .marks { stroke-width: 6; }
.plot .dots { stroke-width: 4; opacity: .6; }
.plot .band { fill: currentColor; fill-opacity: .22; stroke-opacity: .22; stroke-width: 3; }
.plot .bars { fill: currentColor; stroke: none; opacity: .45; }
.legend { display: flex; flex-wrap: wrap; justify-content: center; gap: 1px 14px; margin: 6px 0 0; padding: 0; font-size: 12px; }
.legend li { display: flex; align-items: center; gap: 5px; }
.legend i { width: 9px; height: 9px; border-radius: 50%; background: currentColor; }
.legend span { max-width: 160px; overflow: hidden; text-overflow: ellipsis; white-space: pre; }
.legend b { color: var(--soft); font-weight: 400; }

.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(126px, 28%), 1fr)); gap: 14px; font-size: 12px; }
.gallery img { display: block; width: 100%; aspect-ratio: 1; margin-bottom: 5px; border-radius: 6px;
               background: var(--page); object-fit: contain; image-rendering: pixelated; }
.gallery :is(b, span) { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.pairs { grid-template-columns: repeat(auto-fill, minmax(min(250px, 100%), 1fr)); }
.pairs figure { display: grid; grid-template-columns: 1fr 1fr; gap: 0 4px; }
.pairs figcaption { grid-column: span 2; }
.gallery small { font-size: 10px; overflow-wrap: anywhere; }
.listing { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(460px, 100%), 1fr)); gap: 0 28px;
           margin: 0; padding: 0; font-size: 13px; overflow-wrap: anywhere; }
.listing li { display: flex; flex-wrap: wrap; align-items: baseline; align-content: start; gap: 0 16px; padding: 6px 0;
              border-top: 1px solid var(--rule); }
.listing small { min-width: 120px; font-size: inherit; }
.listing :is(b, code):empty { display: none; }
.listing code { flex-basis: 100%; white-space: pre-wrap; }
:is(.gallery, .listing) i { color: var(--soft); font-style: normal; }
.miss { color: rgb(var(--wrong)); }

@media (max-width: 600px) {
  .card { padding: 12px 10px; }
  .tiles { grid-template-columns: repeat(auto-fit, minmax(105px, 1fr)); gap: 6px; }
  .tiles div { padding: 7px 9px; }
  .tiles dt { font-size: 12px; }
  .tiles dd { font-size: 18px; }
  #verdict p { font-size: 14px; }
  .figures, .listing { font-size: 12px; }
  .figures th, .figures td { padding: 5px; }
  .matrix:not(.few) { font-size: 10px; }
  .matrix:not(.few) td { min-width: 25px; height: 27px; border-radius: 3px; }
  .matrix:not(.few) th { padding: 2px; }
  .matrix:not(.few) small { display: none; }
  .listing small { flex-basis: 100%; }
}
)css";

/// Sorts tables, opens the examples of a cell and moves the threshold. The page is complete without it.
inline constexpr const char* kScript = R"js(
for (const heading of document.querySelectorAll(".figures th:has(button)")) heading.onclick = () => {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = row => row.cells[heading.cellIndex].textContent;
  const number = row => text(row) === "n/a" ? sign * Number.MAX_VALUE : parseFloat(text(row));
  const compare = heading.className === "name" ? (a, b) => text(a).localeCompare(text(b), undefined, {numeric: true})
                                               : (a, b) => number(a) - number(b);
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((a, b) => sign * compare(a, b)));
};

const opened = document.querySelector("#cell");
const openable = opened?.previousElementSibling.querySelector(".matrix");
const examples = [...(opened?.querySelectorAll("[data-actual]") ?? [])];
const showChosen = () => {
  const cell = openable?.querySelector(".chosen");
  if (opened) opened.hidden = !cell;
  if (!cell) return;
  const [actual, predicted] = [cell.parentNode.sectionRowIndex, cell.cellIndex - 1];
  const name = index => openable.tBodies[0].rows[index].cells[0].title;
  opened.querySelector("h3").textContent = `Examples of ${name(actual)} that were called ${name(predicted)}`;
  for (const one of examples) one.hidden = +one.dataset.actual !== actual || +one.dataset.predicted !== predicted;
};
for (const cell of openable?.querySelectorAll("td") ?? []) {
  cell.tabIndex = 0;
  cell.onkeydown = event => event.key === "Enter" && cell.click();
  cell.onclick = () => {
    const before = openable.querySelector(".chosen");
    before?.classList.remove("chosen");
    cell.classList.toggle("chosen", cell !== before);
    showChosen();
    opened.scrollIntoView({block: "nearest"});
  };
}
openable?.closest(".card").querySelector(".note").append(" Choose a cell to see some.");

for (const slider of document.querySelectorAll(".slider input")) {
  const matrix = slider.closest(".card").querySelector(".matrix");
  const cell = (actual, predicted) => matrix.tBodies[0].rows[actual].cells[predicted + 1];
  const count = (actual, predicted) => +(cell(actual, predicted).firstChild?.textContent ?? 0);
  const totals = [0, 1].map(actual => count(actual, 0) + count(actual, 1));
  const [stops, yes] = [JSON.parse(slider.dataset.stops), +slider.dataset.positive];
  const fill = (actual, predicted, number) => {
    const own = cell(actual, predicted), share = number / totals[actual], small = document.createElement("small");
    small.textContent = `${(100 * share).toFixed(share < 1 ? 1 : 0)}%`;
    own.replaceChildren(...(number ? [String(number), small] : []));
    own.className = `${actual === predicted ? "right" : "wrong"} s${Math.ceil(Math.sqrt(share) * 8)}` +
                    (own.classList.contains("chosen") ? " chosen" : "");
    own.title = "";
  };
  (slider.oninput = () => {
    const [threshold, right, wrong] = stops[slider.value];
    for (const [actual, called] of [[yes, right], [1 - yes, wrong]]) {
      fill(actual, yes, called);
      fill(actual, 1 - yes, totals[actual] - called);
    }
    const ratio = (part, whole) => whole ? (part / whole).toFixed(3) : "n/a";
    slider.nextSibling.value = `Threshold ${threshold.toFixed(3)}\nPrecision ${ratio(right, right + wrong)}, ` +
        `recall ${ratio(right, totals[yes])}, F1 ${ratio(2 * right, right + wrong + totals[yes])}`;
    if (matrix === openable) for (const one of examples) one.dataset.predicted = +one.dataset.score > threshold ? yes : 1 - yes;
    showChosen();
  })();
}
)js";

}  // namespace dl4cpp::eval
