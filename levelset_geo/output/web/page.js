"use strict";
// What the map and the report share: the data, and the search that narrows the whole page.
// Names reach the page only as text nodes.
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const { groups } = data;
const nameOf = ({ id, period }) => (period == null ? id : `${id} ${period}`);
const count = (number) => number.toLocaleString("en");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// What the table of animals says of each: "female" and "sex=female". A bare number is left to the ids.
const traitWords = ([column, value]) => [`${column}=${value}`, ...(isNaN(value) ? [value] : [])];
const traitsOf = new Map(
  groups.map(({ id, traits = [] }) => [id, traits.flatMap(traitWords).map((word) => word.toLowerCase())]),
);

const search = {
  names: new Set([...traitsOf.values()].flat()),
  listeners: [],
  wordsOf: ({ id, period }) =>
    (period == null ? [id, id, id] : [id, period, `${id} ${period}`, `${period} ${id}`]).map((word) => word.toLowerCase()),

  know(group) {
    for (const word of this.wordsOf(group)) this.names.add(word);
  },

  // A whole name finds only itself, so that "5" does not find 15, nor "male" the females. Commas part several, and the
  // words of one may come in any order.
  findsName(group) {
    const [words, traits] = [this.wordsOf(group), traitsOf.get(group.id) ?? []];
    const inPart = (term) => words[2].includes(term) || traits.some((word) => !word.includes("=") && word.includes(term));
    const finds = (term) => (this.names.has(term) ? [...words, ...traits].includes(term) : inPart(term));
    const findsWords = (term) => !this.names.has(term) && term.split(/\s+/).every(finds);
    return !this.terms.length || this.terms.some((term) => finds(term) || findsWords(term));
  },

  findsVerdict(group) {
    return ["", group.verdict, group.isDoubtful && "in doubt"].includes(byId("verdict").value);
  },

  run() {
    const [text, verdict] = [byId("find").value.trim(), byId("verdict").value];
    const whole = text.toLowerCase();
    this.terms = (this.names.has(whole) ? [whole] : whole.split(",")).map((term) => term.trim()).filter(Boolean);
    for (const group of groups) group.found = this.findsName(group) && this.findsVerdict(group);
    const asked = [text, verdict].filter(Boolean).map((words) => `“${words}”`).join(" and ");
    const found = count(groups.filter((group) => group.found).length);
    byId("filtered").textContent = asked && `Filtered by ${asked}: ${found} of ${count(groups.length)} ranges are shown.`;
    for (const listener of this.listeners) listener();
  },
};

for (const group of groups) search.know(group);
byId("find").oninput = byId("verdict").onchange = () => search.run();
addEventListener("DOMContentLoaded", () => search.run());
