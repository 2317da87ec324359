// Every version, and the way back to one.

import { change, get, known } from "./api.js";
import { badge, button, card, count, el, empty, facts, failure, fill, load, number, part, when } from "./dom.js";
import { policyText } from "./highlight.js";
import { lessonText } from "./lessons.js";
import { liveList } from "./list.js";
import { planCard, ruleLines } from "./plan.js";
import { correctionParts, originParts } from "./review.js";

export function historyView(wanted) {
  if (known.caller.role === "submit") {
    return { element: empty("The history needs the role approve", "It holds the words of everybody's intents.") };
  }
  const place = el("div.place", empty("No version yet", "The first approval makes version 1."));
  const open = (version) => load(place, async () => {
    const [entry, store] = await Promise.all([get(`history/${version}`), get("store")]);
    return entryView(entry, store.version);
  });
  const list = liveList({
    page: (before) => get("history", { before }).then(({ entries, next }) => [entries, next]),
    name: (entry) => String(entry.version),
    row: (entry) => [
      el("span.title", entry.summary),
      el("span.meta", el("strong", `v${entry.version}`), badge(entry.kind),
        el("span.who", entry.added_count + entry.removed_count > 0 && `+${number(entry.added_count)} −${number(entry.removed_count)} · `, entry.approver), when(entry.time)),
    ],
    open: (entry) => open(entry.version),
    nothing: empty("The history is empty", "Every approval and rollback is kept here."),
    wanted,
  });
  if (wanted) open(wanted);
  return {
    element: el("div.split", el("aside", { "aria-label": "History" }, list.element), place),
    refresh: list.refresh,
    keys: { "j k": "older, newer", r: "plan a rollback" },
  };
}

function entryView(entry, inForce) {
  const { version, origin } = entry;
  const to = version === inForce ? version - 1 : version;
  const place = el("div.place");
  const summary = card(`Version ${version}`,
    [el("span.muted", count(entry.rules, "rule")), version === inForce && badge("in force", "good")],
    !origin?.text && entry.kind !== "rules" && entry.summary !== entry.note && part("Change", el("p.prose", entry.summary)),
    entry.note && part("Note", el("p.prose", entry.note)),
    originParts(origin),
    entry.added_count + entry.removed_count > 0 && part("Rules", ruleLines("removed", entry.removed), ruleLines("added", entry.added)),
    entry.guards !== null && part("Guards", el("pre.policy", policyText(entry.guards.trim() || "none"))),
    correctionParts(entry.corrections),
    entry.taught && part("Taught", entry.taught.map(lessonText)),
    facts({
      Requester: entry.requester, Submitter: entry.submitter, Approver: entry.approver, Time: when(entry.time),
      Proposal: entry.proposal && `#${entry.proposal}`, Inventory: entry.inventory, Model: origin?.pins.model, Template: origin?.pins.template,
    }),
    el("div.actions", button(`Roll back to version ${to}…`, () => showRollback(place, to), { "data-key": "r" })));
  return el("div.review.single", summary, place);
}

const showRollback = (place, to) => load(place, async () => {
  const preview = await get(`rollbacks/${to}`);
  const trouble = el("div");
  const note = el("input", { "aria-label": "Note", placeholder: "Why (optional)", maxlength: 2000 });
  const confirm = async () => {
    bar.inert = true;
    try {
      const entry = await change("rollbacks", { to, base: preview.base, note: note.value || null });
      location.hash = `#/history/${entry.version}`;
    } catch (error) {
      fill(trouble, failure(error));
      bar.inert = false;
    }
  };
  const bar = el("div.actions", note,
    button("Roll back now", confirm, { class: "danger", disabled: !preview.plan.approvable }), button("Cancel", () => fill(place)));
  return planCard(`Rolling back to version ${to}`, preview, el("footer", trouble, bar));
}, "Planning…");
