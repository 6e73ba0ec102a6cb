"use strict";
// A triple is [head, relation, tail, confidence in thousandths, quotes]; a quote is [sentence, four offsets].
const [summary, entities, triples, sentences, sources] = JSON.parse(document.getElementById("data").textContent);
const { relations, unnamed } = summary;
const PAGE = 40;
const MOST_NEIGHBOURS = 24;
const [list, view, search] = ["list", "view", "search"].map((id) => document.getElementById(id));

const ofRelation = relations.map(() => []);
const ofEntity = entities.map(() => []);
for (const triple of triples) {
  ofRelation[triple[1]].push(triple);
  ofEntity[triple[0]].push(triple);
  ofEntity[triple[2]].push(triple);
}

// Strings become text nodes, so nothing in the data is ever read as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const faint = (...children) => html("p", { class: "faint" }, children);
const counted = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
const entityLink = (entity) => html("a", { href: `#entity/${entity}` }, entities[entity][0]);

// Draws a page of items at a time, which is what keeps a large report quick.
function paged(items, draw, first = PAGE, noun = "more") {
  const box = html("div", {});
  const more = html("button", {});
  let shown = 0;
  const extend = (count) => {
    more.remove();
    box.append(...items.slice(shown, shown + count).map((item, n) => draw(item, shown + n)));
    shown += count;
    more.textContent = `${(items.length - shown).toLocaleString("en")} ${noun}`;
    if (shown < items.length) box.append(more);
  };
  more.addEventListener("click", () => extend(PAGE));
  extend(first);
  return box;
}

function source([name, cells]) {
  const draw = ([column, cell, isUrl]) =>
    isUrl ? html("a", { href: cell, rel: "noreferrer", target: "_blank" }, column) : html("span", { title: column }, cell);
  return faint(name, cells.map((cell) => [" · ", draw(cell)]));
}

function quote([sentence, headStart, headEnd, tailStart, tailEnd]) {
  // Offsets count characters, where a string's own indices count UTF-16 units.
  const characters = [...sentences[sentence][0]];
  const piece = (from, to) => characters.slice(from, to).join("");
  const marks = [[headStart, headEnd, "head"], [tailStart, tailEnd, "tail"]].sort((a, b) => a[0] - b[0]);
  const parts = [];
  let done = 0;
  for (const [start, end, role] of marks) {
    parts.push(piece(done, start), html("mark", { class: role }, piece(Math.max(done, start), end)));
    done = Math.max(done, end);
  }
  return html("blockquote", {}, html("p", {}, parts, piece(done)), source(sources[sentences[sentence][1]]));
}

function card([head, relation, tail, confidence, quotes]) {
  const verb = html("a", { class: "verb", href: `#relation/${relation}` }, relations[relation].name);
  const claim = html("span", {}, entityLink(head), " → ", verb, " → ", entityLink(tail));
  const score = html("span", { class: "faint", title: "Probability of entailment" }, (confidence / 1000).toFixed(3));
  return html("article", {}, html("div", { class: "claim" }, claim, score), paged(quotes, quote, 1, "more in evidence"));
}

function statement(text) {
  const slot = (part) => (/^\{(head|tail)\}$/.test(part) ? html("mark", { class: part.slice(1, -1) }, part.slice(1, -1)) : part);
  return html("p", { class: "statement" }, text.split(/(\{head\}|\{tail\})/).map(slot));
}

const types = (head, tail) => `${head.join(", ") || "any"} → ${tail.join(", ") || "any"}`;

function relationView(number) {
  const { name, aliases, head_types, tail_types, size, statement: text } = relations[number];
  return [
    html("h2", {}, name),
    statement(text),
    faint(`${counted(size, "triple")} · ${types(head_types, tail_types)}`),
    aliases.length && faint(`Also: ${aliases.join("; ")}`),
    paged(ofRelation[number], card),
  ];
}

function unnamedView(number) {
  const { cluster, pairs, words, quotes, types: [head, tail] } = unnamed[number];
  return [
    html("h2", {}, `Unnamed cluster ${cluster}`),
    html("p", { class: "statement" }, words.join(", ")),
    faint(`${counted(pairs, "pair")} · mostly ${types([head], [tail])}`),
    faint("No statement was verified for these pairs, so they are not exported. If you see one, add it to relations.yaml."),
    quotes.map((each) => html("article", {}, quote(each))),
  ];
}

// Arrows run from left to right: heads, then the entity, then tails.
function graph(entity) {
  const sides = [new Map(), new Map()];
  for (const [head, relation, tail] of ofEntity[entity]) {
    const [side, other] = head === entity ? [sides[1], tail] : [sides[0], head];
    side.set(other, [...(side.get(other) ?? []), relations[relation].name]);
  }
  const columns = sides.map((side) =>
    [...side]
      .sort((a, b) => ofEntity[b[0]].length - ofEntity[a[0]].length)
      .slice(0, MOST_NEIGHBOURS / 2)
      .sort((a, b) => a[1][0].localeCompare(b[1][0])));
  const height = 30 * Math.max(2, ...columns.map((column) => column.length)) + 16;
  const middle = height / 2;
  const dot = (of, x, y, r) => svg("circle", { cx: x, cy: y, r, class: /^(PER|ORG|LOC)$/.test(entities[of][1]) ? entities[of][1] : "" });
  const parts = columns.flatMap((column, right) =>
    column.map(([other, names], n) => {
      const y = middle + 30 * (n - (column.length - 1) / 2);
      const [x, path] = right
        ? [760, `M502 ${middle}C570 ${middle} 550 ${y} 620 ${y}H751`]
        : [220, `M228 ${y}H360C430 ${y} 410 ${middle} 476 ${middle}`];
      const label = { x: right ? x + 12 : x - 12, y, "text-anchor": right ? "start" : "end" };
      return [
        svg("path", { d: path, "marker-end": "url(#arrow)" }),
        svg("text", { class: "edge", x: right ? 678 : 302, y, "text-anchor": "middle" }, shortened(names.join(", "), 24)),
        svg("a", { href: `#entity/${other}` }, svg("title", {}, `${entities[other][0]}: ${names.join(", ")}`),
          dot(other, x, y, 6), svg("text", label, shortened(entities[other][0], 30))),
      ];
    }));
  const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, orient: "auto" };
  const hidden = sides[0].size + sides[1].size - columns[0].length - columns[1].length;
  return [
    svg("svg", { viewBox: `0 0 980 ${height}`, role: "group", "aria-label": "Neighbours" },
      svg("marker", arrow, svg("path", { d: "M0 0L8 4L0 8z" })), parts, dot(entity, 490, middle, 11),
      svg("text", { class: "centre", x: 490, y: middle - 26, "text-anchor": "middle" }, shortened(entities[entity][0], 28))),
    hidden && faint(`The graph leaves out ${counted(hidden, "less connected neighbour")}; all are listed below.`),
  ];
}

function entityView(entity) {
  const [name, type] = entities[entity];
  const size = counted(ofEntity[entity].length, "triple");
  return [html("h2", {}, name), faint(type ? `${type} · ${size}` : size), graph(entity), paged(ofEntity[entity], card)];
}

function row(href, label, size, largest) {
  const bar = { class: "row", href, style: `--share: ${(100 * size) / largest}%` };
  return html("a", bar, html("span", {}, label), html("span", {}, size.toLocaleString("en")));
}

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
let searchable;

function searchView(query) {
  searchable ??= entities.map(([name], n) => [folded(name), n]).sort((a, b) => ofEntity[b[1]].length - ofEntity[a[1]].length);
  const words = folded(query).split(/\s+/);
  const found = searchable.filter(([name]) => words.every((word) => name.includes(word))).map(([, n]) => n);
  const draw = (n) => row(`#entity/${n}`, entities[n][0], ofEntity[n].length, ofEntity[found[0]].length);
  return [html("h2", {}, counted(found.length, "entity", "entities")), faint("With the number of triples of each"), paged(found, draw)];
}

function overview() {
  if (!relations.length) return [html("h2", {}, "No relation was verified"), faint("Try more documents, or write a statement in relations.yaml.")];
  return [
    html("h2", {}, "The best example of each relation"),
    faint("Each triple was checked against its sentence by two entailment models. Some will be wrong: read the evidence."),
    paged(ofRelation.map((own) => own[0]), card),
  ];
}

function draw() {
  const [kind, number] = location.hash.slice(1).split("/");
  const views = new Map([["relation", [relations, relationView]], ["entity", [entities, entityView]], ["unnamed", [unnamed, unnamedView]]]);
  const [items, show] = views.get(kind) ?? [[]];
  const query = search.value.trim();
  const parts = query ? searchView(query) : items[Number(number)] ? show(Number(number)) : overview();
  view.replaceChildren(...parts.flat().filter(Boolean));
  view.scrollTop = 0;
  for (const link of list.querySelectorAll("a")) {
    if (link.hash === location.hash) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
}

function follow() {
  search.value = "";
  draw();
}

document.title = document.getElementById("title").textContent = `Relations in ${summary.title}`;
document.getElementById("totals").textContent = [
  counted(triples.length, "verified triple"), counted(relations.length, "relation"), counted(entities.length, "entity", "entities"),
  `from ${counted(summary.pairs, "pair")} in ${counted(summary.documents, "document")}`,
].join(" · ");
fill(list, {}, [
  html("h3", {}, "Relations"),
  paged(relations, ({ name, size }, n) => row(`#relation/${n}`, name, size, relations[0].size)),
  unnamed.length && html("h3", {}, "Unnamed clusters, not exported"),
  paged(unnamed, ({ words, pairs, cluster }, n) => row(`#unnamed/${n}`, words.slice(0, 3).join(", ") || `cluster ${cluster}`, pairs, Infinity)),
]);
search.addEventListener("input", draw);
search.addEventListener("keydown", (event) => event.key === "Enter" && view.querySelector(".row")?.click());
window.addEventListener("hashchange", follow);
// A link to the page already open changes no hash, but must still end a search.
document.addEventListener("click", (event) => event.target.closest("a")?.getAttribute("href") === (location.hash || "#") && follow());
draw();
