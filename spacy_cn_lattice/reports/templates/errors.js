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

function mentionRow(name, excerpt, mentions) {
  const chars = Array.from(excerpt); // offsets count code points, not UTF-16 units
  const line = element("div", "excerpt");
  const labels = element("div", "labels");
  line.lang = "zh";
  let cursor = 0;
  for (const [start, end, label, score] of mentions) {
    const from = Math.max(start, cursor);
    line.append(chars.slice(cursor, from).join(""));
    line.append(element("mark", "", chars.slice(from, end).join("")));
    cursor = Math.max(cursor, end);
    labels.append(element("span", "chip", label));
    if (score != null) labels.append(element("span", "score", score.toFixed(3)));
  }
  line.append(chars.slice(cursor).join(""));
  return element("div", `row ${name}`, element("span", "name", name), line, labels);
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
  const rows = [mentionRow("gold", excerpt, gold), mentionRow("predicted", excerpt, predicted)];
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
