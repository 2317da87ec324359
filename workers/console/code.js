// Policy in each target's form, a tab for each.

import { known } from "./api.js";
import { badge, button, card, count, diagnostic, el, load, notice, number, tabs } from "./dom.js";

const SHOWN = 200_000;

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  el("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** `scopes` has, by label, a function that fetches a target's code. */
export function codeCard(scopes) {
  let scope = Object.keys(scopes)[0];
  let target = known.targets.find((name) => name === localStorage.getItem("target")) ?? known.targets[0];
  const panel = el("div.panel", { role: "tabpanel" });
  const show = (partial = false) => load(panel, async () => {
    try {
      const { code, left_out: leftOut, isExcerpt } = await scopes[scope](target, partial);
      return [
        leftOut.length > 0 && notice("warn", el("p", `Left out, as ${target} has no such verb: ${count(leftOut.length, "rule")}`),
          el("pre", leftOut.slice(0, 20).join("\n"), leftOut.length > 20 && "\n…")),
        code.length > SHOWN && notice("info", `These are the first ${number(SHOWN)} characters. A download has all.`),
        // Loaded on a device, an excerpt would take the place of every other rule.
        el("div.listing", isExcerpt ? badge("excerpt, not for loading") : button("Download", () => save(`policy.${target}.txt`, code)),
          el("pre.code", { tabindex: 0 }, code.slice(0, SHOWN))),
      ];
    } catch (error) {
      if (error.status !== 422) throw error;
      const reasons = error.diagnostics.filter((found) => found.code !== "partial");
      return notice("plain", reasons.slice(0, 10).map(diagnostic),
        reasons.length < error.diagnostics.length && button(`Show the rules that ${target} has verbs for`, () => show(true)));
    }
  });
  const same = (names) => Object.fromEntries(names.map((name) => [name, name]));
  show();
  return card("Code",
    Object.keys(scopes).length > 1 && tabs("Scope", same(Object.keys(scopes)), scope, (chosen) => { scope = chosen; show(); }),
    tabs("Target", same(known.targets), target, (chosen) => { localStorage.setItem("target", target = chosen); show(); }),
    panel);
}
