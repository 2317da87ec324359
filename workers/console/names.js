// The inventory's names, for whoever is about to write an intent.

import { get } from "./api.js";
import { button, card, el, empty, fill, number } from "./dom.js";

const SHOWN = 60;
const KINDS = { endpoints: "party", services: "service", middleboxes: "party", contacts: "party" };

/** `choose` is given the name that was clicked. */
export async function namesCard(choose) {
  const inventory = await get("inventory");
  const entries = Object.entries(KINDS).flatMap(([kind, colour]) => inventory[kind].map((entry) => {
    const { prefixes = [], ports = [], members = [], except = [] } = entry;
    const holds = [...prefixes, ...ports, ...members].join(", ") + (except.length ? ` except ${except.join(", ")}` : "");
    const [name, aliases] = [entry.name, entry.aliases.join(", ")];
    return { name, aliases, holds, colour, kind, words: `${name} ${aliases} ${holds}`.toLowerCase() };
  }));
  if (entries.length === 0) return empty("There is no inventory", "Intents can name addresses, ports and standard services.");
  const table = el("div.panel");
  const search = el("input", { type: "search", "aria-label": "Search the names", placeholder: "Search", oninput: draw });
  function draw() {
    const found = entries.filter(({ words }) => words.includes(search.value.trim().toLowerCase()));
    fill(table,
      el("table.names",
        el("thead", el("tr", ["Name", "Also called", "Holds", "Section"].map((title) => el("th", title)))),
        el("tbody", found.slice(0, SHOWN).map(({ name, aliases, holds, colour, kind }) =>
          el("tr", el("td", button(el(`mark.${colour}`, name), () => choose(name), { class: "quiet", title: "Put it in the intent" })),
            el("td", aliases), el("td.mono.muted", { title: holds }, holds), el("td.muted", kind))))),
      found.length > SHOWN && el("div.actions.muted", `The first ${SHOWN} of ${number(found.length)}`));
  }
  draw();
  return card("Names you can use", [el("span.muted", "beside addresses, ports and standard services"), search], table);
}
