// The frame: signing in, the views, the keys, and the poll that keeps all of it current.

import { activeView } from "./active.js";
import { change, get, key, known, news } from "./api.js";
import { button, card, count, el, failure, fill, notice } from "./dom.js";
import { historyView } from "./history.js";
import { lessonsView } from "./lessons.js";
import { queueView } from "./queue.js";
import { sample, serviceView } from "./service.js";
import { translateView } from "./translate.js";

const POLL_MS = 2000;
const VIEWS = {
  translate: ["Translate", translateView],
  queue: ["Queue", queueView],
  active: ["In force", activeView],
  history: ["History", historyView],
  service: ["Service", serviceView],
  lessons: ["Lessons", lessonsView],
};

const at = (id) => document.getElementById(id);
const waiting = el("span.count");
let [current, banner, polls] = [null, null, 0];

function route() {
  const [, asked, number] = location.hash.match(/^#\/(\w+)(?:\/(\d{1,15}))?$/) ?? [];
  const name = Object.hasOwn(VIEWS, asked) ? asked : "translate";
  fill(at("views"), Object.entries(VIEWS).map(([own, [title]], index) =>
    el("a", { href: `#/${own}`, "aria-current": own === name && "page", "data-key": index + 1 }, title, own === "queue" && waiting)));
  document.title = `${VIEWS[name][0]} · ENI translator`;
  current = VIEWS[name][1](number);
  fill(at("view"), current.element);
  fill(at("keys"), Object.entries({ "1–6": "views", ...current.keys, Esc: "leave a field" }).map(([keys, meaning]) =>
    el("span", keys.split(" ").map((one) => el("kbd", one)), meaning)));
  current.refresh?.();
}

function showBanner(name, make) {
  if (banner !== name) fill(at("banners"), make?.());
  banner = name;
}

function inventoryBanner() {
  const propose = () => change("proposals", { service_inventory: true }).then(
    ({ proposal }) => { location.hash = `#/queue/${proposal.number}`; },
    (error) => at("banners").append(failure(error)));
  return notice("warn", "The service's inventory is not the one in force. It changes nothing until its own plan is approved.",
    button("See its plan", propose));
}

async function poll() {
  const turn = ++polls;
  try {
    const [state, store, queue] = await Promise.all([get("state"), get("store"), get("queue")]);
    if (turn !== polls) return;
    sample(state);
    known.store = store;
    const idle = Object.keys(state.blocks).filter((name) => state.blocks[name].workers === 0);
    fill(at("health"), el(`span.dot.${idle.length ? "warn" : "good"}`), idle.length ? count(idle.length, "block") + " without a worker" : "Live");
    fill(at("version"), el("strong", `Version ${store.version}`), ` · ${count(store.rules, "rule")}`);
    fill(waiting, queue.items.length > 0 && `${queue.items.length}${queue.next === null ? "" : "+"}`);
    const hasDrifted = store.inventory !== null && store.inventory !== store.service_inventory;
    showBanner(hasDrifted ? "inventory" : null, hasDrifted ? inventoryBanner : null);
    current.refresh?.();
  } catch (error) {
    if (error.status === 401) return location.reload();
    fill(at("health"), el("span.dot.bad"), "Offline");
    showBanner(error.message, () => notice("bad", `${error.message.replace(/\.$/, "")}. What is shown may be out of date. Trying again.`));
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const rows = [...document.querySelectorAll("[data-row]")];
  const step = { j: 1, k: -1 }[event.key];
  const target = step
    ? rows[rows.findIndex((row) => row.getAttribute("aria-current") === "true") + step]
    : [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  target.focus();
  // One stray key must never approve anything.
  if (!target.matches("[data-careful], input, textarea")) target.click();
}

function signIn(error) {
  const input = el("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", "aria-label": "API key", placeholder: "API key", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    key.set(input.value.trim());
    start();
  };
  fill(at("view"), el("div.sign-in", card("Sign in", null,
    key.get() && failure(error.status === 401 ? new Error("The gateway doesn't know that key.") : error),
    el("p.muted", "This gateway asks for a key. It is kept until this tab is closed."),
    el("form.row", { onsubmit }, input, el("button.primary", "Sign in")))));
  key.set(null);
  input.focus();
}

async function start() {
  try {
    [known.caller, known.targets] = await Promise.all([get("caller"), get("targets")]);
  } catch (error) {
    if (error.status === 401) return signIn(error);
    fill(at("view"), el("div.page", failure(error)));
    return setTimeout(start, POLL_MS);
  }
  const { name, role, authenticated } = known.caller;
  fill(at("caller"), authenticated
    ? [el("strong", name), ` · ${role} `, button("Sign out", () => { key.set(null); location.reload(); }, { class: "quiet" })]
    : "No keys in use");
  addEventListener("hashchange", route);
  addEventListener("keydown", onKey);
  news.addEventListener("changed", poll);
  route();
  document.querySelector("[data-focus]")?.focus();
  for (;;) {
    await poll();
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

function applyTheme(theme) {
  document.documentElement.dataset.theme = theme;
  fill(at("theme"), theme === "dark" ? "Light" : "Dark");
}

applyTheme(localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
at("theme").addEventListener("click", () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme(localStorage.getItem("theme"));
});
start();
