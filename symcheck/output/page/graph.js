"use strict";
// Names come from binaries, so they only ever reach the page as text nodes.
const byId = (id) => document.getElementById(id);
const { nodes, edges, symbols, unfolded } = JSON.parse(byId("data").textContent);
const HEIGHT = 36, ROW = 42, GAP = 44, MARGIN = 4, NARROWEST = 170, WIDEST = 250, LISTED = 200;
const broken = (node) => node.trouble !== "";
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const query = () => byId("search").value.trim().toLowerCase();
const isSought = (symbol) => symbols[symbol].some((text) => text.toLowerCase().includes(query()));
let chosen = nodes.find((node) => broken(node) && node !== nodes[0]) ?? nodes[0];
let width = WIDEST;

for (const node of nodes) Object.assign(node, { needs: [], users: [] });
for (const edge of edges) {
  [edge.from, edge.to] = [nodes[edge.from], nodes[edge.to]];
  edge.from.needs.push(edge);
  edge.to.users.push(edge);
  edge.inTree = nodes[edge.to.parent] === edge.from;
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children) made.append(child);
  return made;
}

// Each library stands once, beside its nearest user, so the lines that are always drawn never cross.
function place() {
  const placed = [], pending = [[nodes[0], 0]];
  let row = 0;
  while (pending.length) {
    const [node, column] = pending.pop();
    placed.push(Object.assign(node, { column, row }));
    const children = node.needs
      .filter((edge) => edge.inTree && (byId("unfold").checked || !edge.to.folded))
      .map((edge) => [edge.to, column + 1]);
    if (!children.length) row += 1;
    for (const child of children.reverse()) pending.push(child);
  }
  return placed;
}

function draw() {
  for (const node of nodes) {
    node.box?.remove();
    node.box = null;
  }
  const placed = place();
  const columns = 1 + placed.reduce((most, node) => Math.max(most, node.column), 0);
  const room = (byId("scroller").clientWidth - 2 * MARGIN + GAP) / columns - GAP;
  width = Math.floor(Math.max(NARROWEST, Math.min(WIDEST, room)));
  for (const node of placed) {
    [node.x, node.y] = [MARGIN + node.column * (width + GAP), MARGIN + node.row * ROW];
    const remark = node.trouble || (node.users.find((edge) => edge.inTree)?.how ?? node.owner);
    node.box = element("button", "", element("span", "name", node.name), element("span", "remark", remark));
    node.box.title = [node.name, node.owner, remark].filter(Boolean).join("\n");
    node.box.onclick = () => choose(node);
    Object.assign(node.box.style, { left: `${node.x}px`, top: `${node.y}px`, width: `${width}px`, height: `${HEIGHT}px` });
    byId("graph").append(node.box);
  }
  byId("graph").style.width = `${columns * (width + GAP) - GAP + 2 * MARGIN}px`;
  byId("graph").style.height = `${placed.at(-1).y + ROW}px`;
  highlight();
}

function line(edge) {
  const { from, to } = edge, path = document.createElementNS(byId("edges").namespaceURI, "path");
  const [y1, y2] = [from.y + HEIGHT / 2, to.y + HEIGHT / 2];
  const [x1, x2] = [from.x + width, to.x];
  if (edge.inTree) {
    path.setAttribute("d", `M${x1},${y1} H${x1 + GAP / 4} V${y2} H${x2}`);
  } else if (to.column === from.column) {
    path.setAttribute("d", `M${x2},${y1 + 8} C${x2 - 30},${y1 + 8} ${x2 - 30},${y2 - 8} ${x2},${y2 - 8}`);
  } else {
    const [start, end] = to.column > from.column ? [x1, x2] : [from.x, to.x + width];
    const bend = (end - start) / 2;
    path.setAttribute("d", `M${start},${y1 + 8} C${start + bend},${y1 + 8} ${end - bend},${y2 - 8} ${end},${y2 - 8}`);
  }
  const role = edge.broken ? "broken" : from === chosen ? "needs" : to === chosen ? "users" : "plain";
  path.classList.add(role, edge.inTree ? "tree" : "extra");
  return path;
}

function highlight() {
  const touches = (edge) => edge.from === chosen || edge.to === chosen;
  const rank = (edge) => 2 * edge.broken + touches(edge);
  const drawn = edges.filter((edge) => edge.from.box && edge.to.box && (edge.inTree || rank(edge)));
  byId("edges").replaceChildren(...drawn.sort((a, b) => rank(a) - rank(b)).map(line));
  for (const node of nodes.filter((each) => each.box)) {
    node.box.className = `node ${node.kind}`;
    const marks = {
      system: node.folded,
      broken: broken(node),
      needs: node.users.some((edge) => edge.from === chosen),
      users: node.needs.some((edge) => edge.to === chosen),
      match: matches(node),
    };
    for (const [mark, applies] of Object.entries(marks)) node.box.classList.toggle(mark, applies);
    node.box.setAttribute("aria-pressed", node === chosen);
  }
}

function matches(node) {
  if (!query()) return false;
  const lists = [node.lacks, node.unresolved, ...node.supplies.map(([, names]) => names)];
  return node.name.toLowerCase().includes(query()) || lists.some((names) => names.some(isSought));
}

function choose(node) {
  chosen = node;
  if (node.box) {
    highlight();
  } else {
    byId("unfold").checked = true;
    draw();
  }
  node.box.scrollIntoView({ block: "nearest", inline: "nearest" });
  describe();
}

function section(title, className, open, list) {
  const made = element("details", "", element("summary", className, title), list);
  made.open = open;
  return made;
}

function symbolSection(title, className, open, all) {
  const sought = query() ? all.filter(isSought) : [];
  const shown = sought.length ? sought : all, list = element("ul", "symbols");
  const add = (part) => {
    for (const symbol of part) {
      list.append(Object.assign(element("li", "", symbols[symbol][0]), { title: symbols[symbol][1] }));
    }
  };
  add(shown.slice(0, LISTED));
  if (shown.length > LISTED) {
    const more = element("li", "", element("button", "", `show all ${shown.length.toLocaleString("en")}`));
    more.onclick = () => {
      more.remove();
      add(shown.slice(LISTED));
    };
    list.append(more);
  }
  const found = sought.length ? ` (${sought.length} found)` : "";
  return all.length ? section(title + found, className, open || sought.length > 0, list) : "";
}

function edgeSection(title, group, end) {
  const items = group.map((edge) => {
    const link = Object.assign(element("button", "", edge[end].name), { onclick: () => choose(edge[end]) });
    return element("li", "", link, " ", element("span", edge.broken ? "error" : "dim", edge.how));
  });
  return items.length ? section(`${title} (${items.length})`, "", true, element("ul", "links", ...items)) : "";
}

function describe() {
  const node = chosen;
  const facts = {
    path: node.path,
    owner: node.owner || (node.path && "no Python package"),
    "found by": node.path && node !== nodes[0] && node.how,
    "loaded by": node.loaded_by,
  };
  const rows = Object.entries(facts).filter(([, value]) => value);
  const searched = element("ul", "", ...node.searched.map((step) => element("li", "", step)));
  byId("details").replaceChildren(
    element("h2", broken(node) ? "error" : "", node.name),
    node.kind === "import" ? element("p", "", "Taken to run before the file is loaded.") : "",
    element("dl", "", ...rows.flatMap(([key, value]) => [element("dt", "", key), element("dd", "", value)])),
    ...node.faults.map((fault) => element("p", "error", fault)),
    node.searched.length ? section("Looked for in", "", true, searched) : "",
    symbolSection(`Lacks ${count(node.lacks.length, "symbol")}`, "error", true, node.lacks),
    symbolSection(`${count(node.unresolved.length, "symbol")} unresolved`, "error", true, node.unresolved),
    ...node.supplies.map(([user, names], place) => symbolSection(
      `Supplies ${count(names.length, "symbol")} to ${nodes[user].name}`, "",
      place === 0 && names.length <= 15 && !broken(node), names)),
    edgeSection("Needed by", node.users, "from"),
    edgeSection("Needs", node.needs, "to"),
  );
  byId("details").scrollTop = 0;
}

const folded = nodes.filter((node) => node.folded).length;
byId("unfold-label").textContent = `system libraries (${folded})`;
byId("unfold").checked = unfolded;
byId("unfold").onchange = window.onresize = draw;
byId("search").oninput = () => {
  highlight();
  describe();
};
byId("search").onkeydown = (event) => {
  const found = event.key === "Enter" ? nodes.filter(matches) : [];
  if (found.length) choose(found[(found.indexOf(chosen) + 1) % found.length]);
};
draw();
describe();
