// What is in force: its rules, its guards, and its code.

import { get, known } from "./api.js";
import { codeCard } from "./code.js";
import { button, card, count, el, empty, fill, load, number, tabs } from "./dom.js";
import { owner, policyText, rule } from "./highlight.js";

const PAGE = 100;

export function activeView() {
  let [status, offset, drawn] = ["active", 0, null];
  const [table, side] = [el("div.panel"), el("div.stack")];
  const search = el("input", { type: "search", "aria-label": "Search the rules", placeholder: "Search", maxlength: 200, "data-key": "/", oninput: () => show(0) });
  const link = (version) => el("a", { href: `#/history/${version}` }, `v${version}`);

  const show = (from) => load(table, async () => {
    offset = from;
    const { rules, total } = await get("rules", { status, search: search.value, limit: PAGE, offset });
    if (total === 0) return search.value ? empty("No rule matches", "Every word has to be in the rule or its policy's name.") : empty(`No rule is ${status}`, "");
    const isRetired = status === "retired";
    return [
      el("table",
        el("thead", el("tr", el("th", "Rule"), el("th", "Policy"), el("th.figure", "Since"), isRetired && el("th.figure", "Until"))),
        el("tbody", rules.map((one) =>
          el("tr", el("td", rule(one.text)), el("td", owner(one)), el("td.figure", link(one.since)), isRetired && el("td.figure", link(one.until)))))),
      el("div.actions", el("span.muted", total > PAGE && `${number(offset + 1)} to ${number(offset + rules.length)} of `, count(total, "rule")),
        offset > 0 && button("Newer", () => show(offset - PAGE)), offset + PAGE < total && button("Older", () => show(offset + PAGE))),
    ];
  });

  function refresh() {
    if (!known.store || drawn === known.store.version) return;
    const { version, guards } = known.store;
    drawn = version;
    show(0);
    fill(side,
      card("Guards", el("span.muted", "No change may break these"),
        guards ? el("pre.code", policyText(guards.trim())) : empty("No guards", "An admin proposes them with eni policy guards.")),
      codeCard({ "In force": (target, partial) => get("active/code", { target, partial, version }) }));
  }

  const filters = tabs("Status", { active: "Active", retired: "Retired" }, status, (chosen) => { status = chosen; show(0); });
  refresh();
  return { element: el("div.page", el("div.columns", card("Rules", [search, filters], table), side)), refresh, keys: { "/": "search" } };
}
