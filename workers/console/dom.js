// Builds the page. Every string goes in as a text node, so nobody's words can become markup.

const HIDDEN = /[^\P{C}\n\t]|[\u2028\u2029]/gu;

/** Spells out what would reorder or hide text, such as a direction override. */
export const visible = (text) =>
  String(text).replace(HIDDEN, (found) => (found === "\r" ? "" : `\\u${found.codePointAt(0).toString(16).padStart(4, "0")}`));

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : visible(child)));

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of nodes(children)) element.append(child);
  return element;
}

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** `el("p.note", {title: "…"}, "text", child)`. The attributes may be left out. */
export const el = (selector, ...children) => build((tag) => document.createElement(tag), selector, children);
export const svg = (selector, ...children) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, children);

const TONES = {
  accepted: "good", active: "good", proposed: "info", needs_review: "warn", needs_clarification: "ask",
  rejected: "bad", failed: "bad", rollback: "warn",
};
const LABELS = { needs_review: "needs review", needs_clarification: "needs an answer" };

export const badge = (state, tone = TONES[state] ?? "plain") => el(`span.badge.${tone}`, LABELS[state] ?? state);
export const card = (title, aside, ...body) =>
  el("section.card", { "aria-label": title }, el("header", el("h2", title), el("div.aside", aside)), body);
export const part = (title, ...body) => el("div.part", el("h3", title), el("div", body));
export const empty = (title, detail) => el("div.empty", el("strong", title), el("p", detail));
export const notice = (tone, ...body) => el(`div.notice.${tone}`, body);
export const button = (label, onclick, attributes = {}) => el("button", { type: "button", onclick, ...attributes }, label);
export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const facts = (pairs) =>
  el("dl.facts", Object.entries(pairs).map(([name, value]) => value && el("div", el("dt", name), el("dd", value))));

export function when(time) {
  const [day, clock] = new Date(time).toLocaleString("sv").split(" ");
  const today = new Date().toLocaleDateString("sv");
  return el("time", { datetime: time, title: `${day} ${clock}` }, day === today ? clock : `${day} ${clock.slice(0, 5)}`);
}

export const diagnostic = (found) =>
  el("div.diagnostic",
    el("p", found.line && `${found.file ? `${found.file}:` : "Line "}${found.line}: `, ticked(found.message)),
    found.source_line && found.column &&
      el("pre", `${found.source_line}\n${" ".repeat(found.column - 1)}${"^".repeat(found.length)}`),
    found.hint && el("p.muted", ticked(found.hint)));

/** Messages put rules between backticks. */
export const ticked = (text) => text.split("`").map((piece, index) => (index % 2 ? el("code", piece) : piece));

export const failure = (error) =>
  el("div.notice.bad", { role: "alert" }, (error.diagnostics ?? [{ message: error.message }]).map(diagnostic));

const latest = new WeakMap();

/** Puts what `work` gives in `place`, or its error, unless something else has been asked for there meanwhile. */
export async function load(place, work, waiting = "Loading…") {
  latest.set(place, work);
  place.setAttribute("aria-busy", "true");
  // What was there can't be acted on while its successor is on the way.
  for (const child of place.children) child.inert = true;
  const timer = setTimeout(() => latest.get(place) === work && fill(place, el("p.waiting", waiting)), 250);
  const content = await work().catch(failure);
  clearTimeout(timer);
  if (latest.get(place) !== work) return;
  place.removeAttribute("aria-busy");
  fill(place, content);
  if (document.activeElement === document.body) place.querySelector("[data-focus]")?.focus();
}

/** Buttons of which one is chosen, with the arrow keys between them. */
export function tabs(label, choices, chosen, choose) {
  const entries = Object.entries(choices);
  const select = (index) => {
    buttons.forEach((tab, at) => {
      tab.setAttribute("aria-selected", at === index);
      tab.tabIndex = at === index ? 0 : -1;
    });
    choose(entries[index][0]);
  };
  const buttons = entries.map(([value, name], index) =>
    button(name, () => select(index), {
      role: "tab",
      "aria-selected": String(value === chosen),
      tabindex: value === chosen ? 0 : -1,
      onkeydown(event) {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!step) return;
        const next = (index + step + entries.length) % entries.length;
        buttons[next].focus();
        select(next);
      },
    }));
  return el("div.tabs", { role: "tablist", "aria-label": label }, buttons);
}
