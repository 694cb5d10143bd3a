
// All text goes in through textContent, so that no name in a model can become markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const ROWS_AT_ONCE = 200;
const MOST_LINES = 3000;
const MOST_WRAPPED_LINES = 8;
const INNER_DEPTH = 2;
const root = groupedByName(data.nodes);
const columns = [
  { key: "parameters", title: "parameters", text: abbreviated },
  { key: "macs", title: "multiply-adds", text: abbreviated },
  ...(data.timedOn ? [{ key: "seconds", title: `time on ${data.timedOn}`, text: milliseconds }] : []),
].map((column) => ({ ...column, longest: root.children.reduce((most, item) => Math.max(most, item[column.key]), 0) }));
let chosen = null;

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function abbreviated(number) {
  const prefixes = ["", " k", " M", " G", " T", " P"];
  let index = 0;
  for (; number >= 999.5 && index < prefixes.length - 1; index++) number /= 1000;
  return Number(number.toPrecision(3)) + prefixes[index];
}

function milliseconds(seconds) {
  return `${Number((seconds * 1000).toPrecision(3))} ms`;
}

function bar(item, { key, text, longest }) {
  const cell = element("span", "bar", item[key] ? text(item[key]) : "");
  const percent = (100 * item[key]) / (root[key] || 1);
  cell.style.setProperty("--fill", `var(--${key})`);
  cell.style.setProperty("--share", `${(100 * item[key]) / (longest || 1)}%`);
  cell.title = `${percent.toFixed(1)}% of the model`;
  return cell;
}

function rowOf(item, depth) {
  const row = element("button", item.node?.refusal ? "row refused" : "row");
  const name = element("span", "name", item.label);
  const result = element("span", "result", item.node?.results ?? "");
  name.style.paddingLeft = `${depth}em`;
  name.title = item.node?.name ?? item.label;
  result.title = result.textContent;
  const operator = element("span", "operator", item.node?.operator ?? `${item.count} nodes`);
  row.append(name, operator, result, ...columns.map((column) => bar(item, column)));
  return row;
}

function viewOf(item, depth) {
  const row = rowOf(item, depth);
  if (item.node) {
    if (item.node === chosen) row.ariaCurrent = "true";
    row.onclick = () => {
      document.querySelector("[aria-current]")?.removeAttribute("aria-current");
      row.ariaCurrent = "true";
      showNode(item.node);
    };
    return row;
  }
  const view = element("div");
  const inside = element("div");
  const setOpen = (isOpen) => {
    row.ariaExpanded = String(isOpen);
    inside.replaceChildren();
    if (isOpen) appendRows(inside, ordered(item.children), depth + 1);
  };
  row.onclick = () => setOpen(row.ariaExpanded !== "true");
  setOpen(holds(item, chosen));
  view.append(row, inside);
  return view;
}

// Rows are made only as they are asked for, which keeps a model of any size quick.
function appendRows(container, items, depth) {
  const place = items.slice(0, 5 * ROWS_AT_ONCE).findIndex((item) => holds(item, chosen));
  const count = Math.max(place, 0) + ROWS_AT_ONCE;
  container.append(...items.slice(0, count).map((item) => viewOf(item, depth)));
  const rest = items.slice(count);
  if (!rest.length) return;
  const more = element("button", "row more", `Show more (${rest.length} left)`);
  more.onclick = () => {
    more.remove();
    appendRows(container, rest, depth);
  };
  container.append(more);
}

function ordered(items) {
  const key = byId("order").value;
  return key ? [...items].sort((a, b) => b[key] - a[key]) : items;
}

function showLayers() {
  const query = byId("search").value.trim().toLowerCase();
  const matches = (node) => `${node.name}\n${node.operator}`.toLowerCase().includes(query);
  const found = () => data.nodes.filter(matches).map((node) => leafOf(node, node.name || node.operator));
  const items = query ? found() : root.children;
  byId("tree").replaceChildren(...(items.length ? [] : [element("p", "row", "There is no such node.")]));
  appendRows(byId("tree"), ordered(items), 0);
}

function linesOf(stage, spans, className) {
  stage.lines ??= stage.text.split("\n");
  const all = spans.flatMap(([start, end]) => stage.lines.slice(start, end));
  const shown = all.slice(0, MOST_LINES);
  const depthOf = (line) => line.search(/\S|$/) / 2;
  const margin = Math.min(...shown.map(depthOf));
  const lines = shown.map((text) => {
    const line = element("div", className, text.trimStart());
    line.dataset.depth = depthOf(text) - margin;
    line.style.marginLeft = `${line.dataset.depth}ch`;
    return line;
  });
  const hidden = all.length - shown.length;
  return hidden ? [...lines, element("div", "context", `and ${hidden} more lines`)] : lines;
}

// The longest run of the most deeply nested lines is where the time goes.
function showInnerLoop(text) {
  const lines = [...text.querySelectorAll(".own")];
  const deepest = Math.max(...lines.map((line) => line.dataset.depth));
  if (deepest < INNER_DEPTH) return;
  let [longest, run] = [[], []];
  for (const line of lines) {
    if (Number(line.dataset.depth) === deepest) run.push(line);
    else run = [];
    if (run.length > longest.length) longest = run;
  }
  for (const line of longest) line.classList.add("inner");
  text.scrollTop = longest[0].offsetTop - text.clientHeight / 4;
}

function stageView(node, stage, index) {
  const text = element("pre");
  if (stage.failure) {
    text.append(element("div", "refused", `The model does not get this far: ${stage.failure}`));
  } else if (node.own[index].length) {
    text.append(...linesOf(stage, node.own[index], "own"));
    text.classList.toggle("long", text.childElementCount > MOST_WRAPPED_LINES);
    text.append(...linesOf(stage, node.context[index], "context"));
  } else {
    text.append(element("div", "context", "No op of its own: it was folded, merged or dropped."));
  }
  const view = element("div", "stage");
  const heading = element("h3");
  const button = heading.appendChild(element("button", "", stage.title));
  button.title = "Widen or narrow this stage";
  button.onclick = () => (stage.isWide = view.classList.toggle("wide"));
  view.classList.toggle("wide", Boolean(stage.isWide));
  view.append(heading, text);
  return view;
}

function showNode(node) {
  chosen = node;
  const facts = [
    `${node.operator} → ${node.results}`,
    node.parameters && `${abbreviated(node.parameters)} parameters`,
    node.formula !== "0" && `${node.formula} multiply-adds`,
    node.seconds && `${milliseconds(node.seconds)} on ${data.timedOn}`,
  ];
  byId("node-name").textContent = node.name || node.operator;
  byId("node-facts").textContent = facts.filter(Boolean).join(" · ");
  if (node.refusal) byId("node-facts").append(element("div", "refused", node.refusal));
  byId("stages").replaceChildren(...data.stages.map((stage, index) => stageView(node, stage, index)));
  byId("stages").querySelectorAll("pre").forEach(showInnerLoop);
}

function start() {
  document.title = byId("title").textContent = data.title;
  for (const [label, text] of data.overview) {
    byId("overview").append(element("dt", "", label), element("dd", "", text));
  }
  byId("notes").append(...data.notes.map((note) => element("p", "", note)));
  const headings = ["name", "operator", "result"].map((title) => element("span", title, title));
  byId("heading").append(...headings, ...columns.map(({ title }) => element("span", "bar", title)));
  byId("order").append(new Option("position", ""), ...columns.map(({ key, title }) => new Option(title, key)));
  byId("order").onchange = byId("search").oninput = showLayers;
  const key = columns.at(-1).key;
  if (data.nodes.length) showNode(data.nodes.reduce((a, b) => (b[key] > a[key] ? b : a)));
  showLayers();
  document.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

start();
