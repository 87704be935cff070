// The list of errors. It is built a page at a time, so that 100,000 of them open as fast as ten.
// Users' text enters the document only as text nodes.
"use strict";

const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
const errors = JSON.parse(byId("data").textContent).map(
  ([kind, textNumber, offset, excerpt, gold, predicted, words]) => (
    { kind, textNumber, offset, excerpt, gold, predicted, words }
  ),
);
let matching = [];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// Mentions that overlap go in rows of their own, the outermost first.
function mentionRows(name, excerpt, mentions) {
  const levels = [[]];
  for (const mention of [...mentions].sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    const level = levels.find((others) => !others.length || others.at(-1)[1] <= mention[0]);
    if (level) level.push(mention);
    else levels.push([mention]);
  }
  return levels.map((level, i) => mentionRow(name, i ? "inner" : name, excerpt, level));
}

function mentionRow(name, caption, excerpt, mentions) {
  const chars = Array.from(excerpt); // offsets count code points, not UTF-16 units
  const line = element("div", "excerpt");
  const labels = element("div", "labels");
  line.lang = "zh";
  let cursor = 0;
  for (const [start, end, label, score] of mentions) {
    line.append(chars.slice(cursor, start).join(""));
    line.append(element("mark", "", chars.slice(start, end).join("")));
    cursor = end;
    labels.append(element("span", "chip", label));
    if (score != null) labels.append(element("span", "score", score.toFixed(3)));
  }
  line.append(chars.slice(cursor).join(""));
  return element("div", `row ${name}`, element("span", "name", caption), line, labels);
}

function wordRow(words) {
  const list = element("div", "word-list");
  for (const word of words) {
    // Nearly every character is a word too, so those are shown faintly.
    list.append(element("span", Array.from(word).length > 1 ? "chip" : "chip faint", word));
  }
  if (!words.length) list.append(element("span", "name", "none matched"));
  return element("div", "row words", element("span", "name", "words"), list);
}

function errorCard({ kind, textNumber, offset, excerpt, gold, predicted, words }) {
  const about = element(
    "div",
    "about",
    element("span", `kind ${kind}`, kind.replace("_", " ")),
    element("small", "", `text ${textNumber}, offset ${offset}`),
  );
  const rows = [
    ...mentionRows("gold", excerpt, gold),
    ...mentionRows("predicted", excerpt, predicted),
  ];
  if (words) rows.push(wordRow(words));
  return element("article", "error", about, element("div", "rows", ...rows));
}

function showMore() {
  const list = byId("list");
  const start = list.childElementCount;
  list.append(...matching.slice(start, start + PAGE_SIZE).map(errorCard));
  const [shown, total] = [list.childElementCount, matching.length];
  byId("shown").textContent = `${shown.toLocaleString("en")} of ${total.toLocaleString("en")} shown`;
  byId("more").hidden = shown === total;
}

function applyFilters() {
  const [kind, label] = [byId("kind").value, byId("label").value];
  const hasLabel = (mention) => mention[2] === label;
  matching = errors.filter(
    (error) =>
      (!kind || error.kind === kind) &&
      (!label || error.gold.some(hasLabel) || error.predicted.some(hasLabel)),
  );
  byId("list").replaceChildren();
  showMore();
}

byId("kind").addEventListener("change", applyFilters);
byId("label").addEventListener("change", applyFilters);
byId("more").addEventListener("click", showMore);
// Not at once: going back to the page restores the filters after this script has run.
window.addEventListener("pageshow", applyFilters);
