"use strict";
// Sorts the report's tables, and narrows its rows and cards to what the search finds.
const entries = all("[data-about]").map((node) => {
  const about = JSON.parse(node.dataset.about).map(([id, period]) => ({ id, period }));
  about.forEach((group) => search.know(group));
  return { node, about };
});

search.listeners.push(() => {
  // A row about a whole animal is shown if any of its ranges is.
  const key = ({ id, period }) => JSON.stringify([id, period]);
  const found = new Set(groups.filter((group) => group.found).flatMap((group) => [key(group), key({ id: group.id })]));
  const isShown = (group) => found.has(key(group)) || (!byId("verdict").value && search.findsName(group));
  for (const { node, about } of entries) node.hidden = !about.some(isShown);
  for (const status of all(".left")) {
    const rows = all("tbody tr, article", status.closest(".listing"));
    const left = rows.filter((row) => !row.hidden).length;
    status.textContent = left < rows.length ? `Filtered: ${count(left)} of ${count(rows.length)} are shown.` : "";
  }
});

const alphabet = new Intl.Collator("en", { numeric: true });
const numberIn = (text) => parseFloat(text.replaceAll(",", "").replace(/^[^\d-]*/, ""));

function sortBy(head) {
  const table = head.closest("table");
  const sign = head.ariaSort === "ascending" ? -1 : 1;
  const isText = head.classList.contains("text");
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const text = row.cells[head.cellIndex].textContent;
    return { row, key: isText ? text : numberIn(text) };
  });
  const blanksLast = (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0;
  keyed.sort((a, b) => (isText ? sign * alphabet.compare(a.key, b.key) : blanksLast(a.key, b.key)));
  for (const { row } of keyed) table.tBodies[0].append(row);
  for (const other of all("th", table)) other.ariaSort = null;
  head.ariaSort = sign > 0 ? "ascending" : "descending";
  head.closest(".listing").querySelector(".by").textContent = `Ordered by “${head.textContent}”, ${head.ariaSort}.`;
}

for (const head of all("thead th")) {
  head.tabIndex = 0;
  head.onclick = () => sortBy(head);
  head.addEventListener("keydown", ({ key }) => key === "Enter" && sortBy(head));
}

// On paper, a wide table becomes several. Each repeats the first columns, which say whose row it is.
const PRINTED_COLUMNS = 10;

function splitForPrint(table) {
  const heads = [...table.tHead.rows[0].cells];
  if (heads.length <= PRINTED_COLUMNS) return;
  const first = table.tBodies[0].rows[0].cells;
  const isKey = (head, at) => at < 2 || head.textContent.startsWith("Level") || first[at].querySelector(".name");
  const rest = heads.filter((head, at) => !isKey(head, at)).map((head) => head.cellIndex);
  const parts = Math.ceil(rest.length / (PRINTED_COLUMNS - heads.length + rest.length));
  const size = Math.ceil(rest.length / parts);
  for (let start = 0; start < rest.length; start += size) {
    const part = Object.assign(table.cloneNode(true), { className: "part" });
    const others = rest.toSpliced(start, size).reverse();
    for (const row of part.rows) for (const at of others) row.deleteCell(at);
    table.parentNode.append(part);
  }
}

function joinAfterPrint() {
  for (const part of all("table.part")) part.remove();
}

addEventListener("beforeprint", () => {
  joinAfterPrint();
  all("table").forEach(splitForPrint);
});
addEventListener("afterprint", joinAfterPrint);
