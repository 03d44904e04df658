// Pan, zoom, search and arrows for the page of a model. A target's texts are only ever handled as text.
"use strict";

const MOST_ZOOM = 4;
const ZOOM_STEP = 1.4;
/** Below this zoom, the captions of the cards cannot be read. */
const READABLE_ZOOM = 0.7;
const MARGIN = 16;
const LONGEST_LABEL = 32;

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) =>
  [...within.querySelectorAll(selector)].map((one) => /** @type {HTMLElement} */ (one));
/** @type {(selector: string, within?: ParentNode) => HTMLElement} */
const first = (selector, within) => all(selector, within)[0];
/** @type {(selector: string, within: ParentNode) => string[]} */
const texts = (selector, within) => all(selector, within).map((one) => one.textContent ?? "");
/** @type {(link: Element) => string} */
const nameIn = (link) => link.getAttribute("href")?.slice(1) ?? "";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function element(tag, properties = {}) {
  return Object.assign(document.createElement(tag), properties);
}

/** @type {(tag: string, attributes: Record<string, string | number>) => SVGElement} */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

const [stage, map, diagram] = ["#stage", "#map", "#diagram"].map((id) => first(id));
const search = /** @type {HTMLInputElement} */ (first("#search"));
const arrows = map.appendChild(shape("svg", { id: "arrows" }));
const cards = new Map(all(".card").map((card) => [nameIn(card), card]));
const articles = new Map(all("article").map((article) => [article.id, article]));

// Pan and zoom

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
const view = { surface: map, x: 0, y: 0, zoom: 1 };

/** @type {(part: HTMLElement) => Box} */
function boxOf(part) {
  const [x, y] = part === view.surface ? [0, 0] : [part.offsetLeft, part.offsetTop];
  return { x, y, width: part.offsetWidth, height: part.offsetHeight };
}

/** @type {(box: Box) => number} */
const zoomToFit = (box) =>
  Math.min((stage.clientWidth - 2 * MARGIN) / box.width, (stage.clientHeight - 2 * MARGIN) / box.height);

/** @type {(x: number, y: number, zoom?: number) => void} */
function place(x, y, zoom = view.zoom) {
  // Setting the variable restyles every card, which a drag need not do.
  if (zoom !== view.zoom) map.style.setProperty("--zoom", String(zoom));
  Object.assign(view, { x, y, zoom });
  view.surface.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
}

/** @type {(part: HTMLElement, zoom?: number) => void} */
function centre(part, zoom = Math.min(1.25, zoomToFit(boxOf(part)))) {
  const { x, y, width, height } = boxOf(part);
  /** A part near the edge leaves no empty space beside it. @type {(middle: number, whole: number, room: number) => number} */
  const offset = (middle, whole, room) =>
    whole * zoom < room
      ? (room - whole * zoom) / 2
      : Math.max(room - whole * zoom - MARGIN, Math.min(MARGIN, room / 2 - middle * zoom));
  const whole = boxOf(view.surface);
  place(
    offset(x + width / 2, whole.width, stage.clientWidth),
    offset(y + height / 2, whole.height, stage.clientHeight),
    zoom,
  );
}

/** Zooms around a point of the stage. @type {(factor: number, x?: number, y?: number) => void} */
function zoomBy(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
  const least = Math.min(1, zoomToFit(boxOf(view.surface))) / 2;
  const zoom = Math.max(least, Math.min(MOST_ZOOM, view.zoom * factor));
  place(x - ((x - view.x) * zoom) / view.zoom, y - ((y - view.y) * zoom) / view.zoom, zoom);
}

/** @type {(surface: HTMLElement) => void} */
function show(surface) {
  for (const one of [map, diagram]) {
    one.hidden = one !== surface;
    first(`#show-${one.id}`).ariaPressed = String(one === surface);
  }
  view.surface = surface;
  centre(surface);
}

/** Gives the map the width at which all of it can be shown the largest. */
function layOut() {
  const pitch = boxOf(first(".card")).width + 12;
  const square = Math.sqrt(cards.size * (stage.clientWidth / stage.clientHeight || 1));
  const setColumns = (/** @type {number} */ columns) => (map.style.width = `${columns * pitch + 80}px`);
  const choices = [...new Set(Array.from({ length: 14 }, (_, step) => Math.ceil(square * (0.8 + step / 10))))];
  const zooms = choices.map((columns) => (setColumns(columns), zoomToFit(boxOf(map))));
  setColumns(choices[zooms.indexOf(Math.max(...zooms))]);
}

function listenToPointers() {
  /** @type {Map<number, PointerEvent>} */
  const held = new Map();
  let travel = 0;
  /** @type {(factor: number, event: MouseEvent) => void} */
  const zoomAt = (factor, event) => {
    const { left, top } = stage.getBoundingClientRect();
    zoomBy(factor, event.clientX - left, event.clientY - top);
  };
  stage.addEventListener("pointerdown", (event) => {
    if (event.button === 0) held.set(event.pointerId, event);
    travel = 0;
  });
  addEventListener("pointermove", (event) => {
    const before = held.get(event.pointerId);
    if (!before) return;
    held.set(event.pointerId, event);
    const [x, y] = [event.clientX - before.clientX, event.clientY - before.clientY];
    travel += Math.hypot(x, y);
    const other = [...held.values()].find((one) => one !== event);
    if (!other) return place(view.x + x, view.y + y);
    const [then, now] = [before, event].map((one) =>
      Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY),
    );
    if (then > 0) zoomAt(now / then, other);
  });
  for (const kind of /** @type {const} */ (["pointerup", "pointercancel"]))
    addEventListener(kind, (event) => held.delete(event.pointerId));
  stage.addEventListener("dragstart", (event) => event.preventDefault());
  // The end of a drag is no click.
  stage.addEventListener(
    "click",
    (event) => {
      if (travel <= 5 || event.detail === 0) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
  stage.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      zoomAt(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002)), event);
    },
    { passive: false },
  );
}

// The selected state

/** @type {(from: HTMLElement, to: HTMLElement, label: string, kind: string) => void} */
function drawArrow(from, to, label, kind) {
  const [start, end] = [boxOf(from), boxOf(to)];
  const angle = Math.atan2(end.y - start.y, end.x - start.x);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  // An arrow begins and ends just inside its cards. It is bent, so that arrows along one row stay apart.
  const reach = 0.42 * Math.min(start.width / Math.abs(cos), start.height / Math.abs(sin));
  /** @type {(box: Box, along: number) => number[]} */
  const point = (box, along) => [box.x + box.width / 2 + along * cos, box.y + box.height / 2 + along * sin];
  const [tail, head] = [point(start, reach), point(end, -reach)];
  const bend = [0, 1].map(
    (axis) => (tail[axis] + head[axis]) / 2 + (head[1 - axis] - tail[1 - axis]) * (axis ? -0.15 : 0.15),
  );
  const arrival = (Math.atan2(head[1] - bend[1], head[0] - bend[0]) * 180) / Math.PI;
  const text = shape("text", { x: end.x + end.width / 2, y: end.y + (kind === "next" ? 2 : 30), class: kind });
  text.textContent = label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label;
  arrows.prepend(
    shape("path", { d: `M${tail} Q${bend} ${head}`, class: kind }),
    shape("polygon", { points: "4,0 -18,-9 -18,9", transform: `translate(${head}) rotate(${arrival})`, class: kind }),
  );
  arrows.append(text);
  to.classList.add(kind);
}

/** Draws the way to a state, and the transitions that leave it. @type {(card: HTMLElement, article: HTMLElement) => void} */
function drawArrows(card, article) {
  arrows.replaceChildren();
  let last = cards.get("s0");
  for (const link of all(".way a", article)) {
    const next = cards.get(nameIn(link));
    if (last && next && next !== last) drawArrow(last, next, link.textContent ?? "", "passed");
    last = next;
  }
  for (const link of all(".words a", article)) {
    const [next, row] = [cards.get(nameIn(link)), link.closest("tr")];
    if (next && row) drawArrow(card, next, texts("code", row).join(", "), "next");
  }
}

/** @type {(picture: HTMLImageElement) => void} */
function enlarge({ src, alt }) {
  const dialog = document.body.appendChild(
    element("dialog", { onclick: () => dialog.close(), onclose: () => dialog.remove() }),
  );
  dialog.append(element("img", { src, alt }));
  dialog.showModal();
}

/** Adds a state's picture, and the buttons for its script. @type {(card: HTMLElement, article: HTMLElement) => void} */
function complete(card, article) {
  const [picture, script] = [card.querySelector("img"), first("pre", article)];
  if (picture)
    first("h2", article).after(element("img", { src: picture.src, alt: picture.alt, onclick: () => enlarge(picture) }));
  const text = script.textContent ?? "";
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
  const copy = () => {
    // The selection serves where the browser withholds its clipboard.
    getSelection()?.selectAllChildren(script);
    navigator.clipboard?.writeText(text).catch(() => {});
  };
  script.after(
    element("button", { textContent: "Copy the script", onclick: copy }),
    element("a", { textContent: `Save as ${article.id}.pf`, href, download: `${article.id}.pf` }),
  );
}

/** @type {(name: string, moves: boolean) => void} */
function select(name, moves) {
  const [card, article] = [cards.get(name), articles.get(name)];
  if (!card || !article) return;
  for (const one of all(".selected, .card.next, .card.passed")) one.classList.remove("selected", "next", "passed");
  for (const one of [card, article]) one.classList.add("selected");
  if (!article.querySelector("button")) complete(card, article);
  if (map.hidden) show(map);
  drawArrows(card, article);
  if (moves) centre(card, Math.max(view.zoom, READABLE_ZOOM));
  first("aside").scrollTop = 0;
}

/** Selects a state, so that the browser's back button returns from it. @type {(name: string, moves: boolean) => void} */
function visit(name, moves) {
  if (location.hash !== `#${name}`) history.pushState(null, "", `#${name}`);
  select(name, moves);
}

// Search

/** The texts that a state is found by, with the most telling first. */
const entries = [...articles].map(([name, article]) => {
  const [card, way] = [cards.get(name), texts(".way a", article)];
  const [title, group] = [
    texts("h2", article)[0],
    card?.closest(".window")?.querySelector("h2 span")?.textContent ?? "",
  ];
  const fields = [
    ...[title, ...texts(".mark", article)].map((text) => ({
      text,
      reason: text === title ? (card?.title ?? "") : text,
      rank: 1,
    })),
    ...way.map((text, index) => ({ text, reason: `after ${text}`, rank: index === way.length - 1 ? 2 : 5 })),
    ...texts(".words code", article).map((text) => ({ text, reason: `has ${text}`, rank: 3 })),
    { text: group, reason: `in ${group}`, rank: 4 },
  ];
  fields.sort((one, other) => one.rank - other.rank);
  return {
    name,
    title: title.replace(/ #[0-9a-f]{8}$/, ""),
    fields: fields.map((field) => ({ ...field, text: field.text.toLowerCase() })),
  };
});

/** The states with the whole query in one text come before those that only have each of its words. */
function showMatches() {
  const query = search.value.trim().toLowerCase();
  const found = entries.flatMap(({ name, title, fields }) => {
    if (articles.has(query)) return name === query ? [{ name, title, rank: 0, reason: "" }] : [];
    const having = (/** @type {string} */ part) => fields.find((field) => field.text.includes(part));
    const [whole, each] = [having(query), query.split(/\s+/).map(having)];
    if (!query || each.includes(undefined)) return [];
    return [
      {
        name,
        title,
        rank: whole?.rank ?? 9,
        reason: whole?.reason ?? [...new Set(each.map((one) => one?.reason))].join(", "),
      },
    ];
  });
  found.sort((one, other) => one.rank - other.rank);
  const [names, list] = [new Set(found.map((one) => one.name)), element("ol")];
  for (const [name, card] of cards) card.classList.toggle("found", names.has(name));
  for (const { name, title, reason } of found) {
    list
      .appendChild(element("li"))
      .append(element("a", { href: `#${name}`, textContent: title }), " ", element("small", { textContent: reason }));
  }
  const summary = element("p", {
    textContent: found.length === 1 ? "1 state matches." : `${found.length || "No"} states match.`,
  });
  first("#results").replaceChildren(...(query ? [summary, list] : []));
  map.classList.toggle("searching", query !== "");
  first("aside").scrollTop = 0;
}

function listenToSearch() {
  let position = -1;
  search.addEventListener("input", () => {
    position = -1;
    showMatches();
  });
  search.addEventListener("keydown", (event) => {
    const links = all("#results a");
    if (event.key === "Enter" && links.length > 0)
      visit(nameIn(links[(position = (position + 1) % links.length)]), true);
  });
}

// The other controls

function listenToControls() {
  /** @type {Record<string, () => void>} */
  const buttons = {
    "show-map": () => show(map),
    "show-diagram": () => show(diagram),
    "zoom-in": () => zoomBy(ZOOM_STEP),
    "zoom-out": () => zoomBy(1 / ZOOM_STEP),
    fit: () => centre(view.surface),
  };
  for (const [id, action] of Object.entries(buttons)) first(`#${id}`).onclick = action;
  const pan = (/** @type {number} */ x, /** @type {number} */ y) => () => place(view.x + 120 * x, view.y + 120 * y);
  /** @type {Record<string, () => void>} */
  const keys = {
    "+": buttons["zoom-in"],
    "=": buttons["zoom-in"],
    "-": buttons["zoom-out"],
    0: buttons.fit,
    "/": () => search.focus(),
    ArrowLeft: pan(1, 0),
    ArrowRight: pan(-1, 0),
    ArrowUp: pan(0, 1),
    ArrowDown: pan(0, -1),
  };
  addEventListener("keydown", (event) => {
    const isElsewhere = event.target instanceof Element && event.target.closest("input, select, dialog");
    if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]();
  });

  const [chooser, windows] = [/** @type {HTMLSelectElement} */ (first("#windows")), all(".window")];
  chooser.append(
    ...windows.map((one) => element("option", { textContent: texts("h2 span, h2 small", one).join(", ") })),
  );
  chooser.onchange = () => {
    show(map);
    centre(windows[chooser.selectedIndex - 1] ?? map);
    chooser.selectedIndex = 0;
  };
  const boxes = all("rect", diagram);
  diagram.dataset.states
    ?.split(" ")
    .forEach((name, index) => boxes[index]?.addEventListener("click", () => visit(name, true)));
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[href^='#']");
    if (!link || event.defaultPrevented) return;
    event.preventDefault();
    // A card that is clicked stays under the pointer, and a double click zooms in on it.
    visit(nameIn(link), !link.matches(".card") || event.detail !== 1);
  });
  addEventListener("hashchange", () => select(location.hash.slice(1) || "s0", true));
}

document.body.classList.add("live");
layOut();
show(map);
select("s0", false);
select(location.hash.slice(1), true);
listenToPointers();
listenToSearch();
listenToControls();
