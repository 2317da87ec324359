// What approved corrections have taught, and what approving one would.

import { change, get, known } from "./api.js";
import { badge, button, card, count, el, empty, load, number, part } from "./dom.js";
import { policyText } from "./highlight.js";

const PAGE = 100;

export const lessonText = ({ text, policy, words, name }) =>
  words ? el("p.prose", `“${words}” is read as `, el("code", name)) : [el("p.prose", text), el("pre.policy", policyText(policy))];

/** `agreed()` gives the fields of an approval. No alias is among them until its box is ticked. */
export function teachingPart(teaching, mayChoose) {
  if (!teaching) return { agreed: () => ({}) };
  const { example, aliases, note } = teaching;
  const box = (checked) => el("input", { type: "checkbox", checked, disabled: !mayChoose });
  const [keep, boxes] = [box(true), aliases.map(() => box(false))];
  return {
    element: part("Teaches",
      aliases.map(({ words, name }, index) =>
        el("label.choose", boxes[index], el("span", `Read “${words}” as `, el("code", name), " from now on?"))),
      example && el("label.choose", keep, el("span", `Keep “${example.text}” as an example of this policy`)),
      note && el("p.muted", `No example. ${note}`)),
    agreed: () => ({ example: keep.checked, aliases: aliases.filter((_, index) => boxes[index].checked) }),
  };
}

export function lessonsView() {
  if (known.caller.role === "submit") {
    return { element: empty("The lessons need the role approve", "They hold the words of everybody's intents.") };
  }
  const table = el("div.panel");
  let drawn = known.store?.version;
  const show = (offset, first) => load(table, async () => {
    await first?.();
    const { lessons, total } = await get("lessons", { limit: PAGE, offset });
    if (total === 0) return empty("Nothing has been taught yet", "Approving a corrected, answered or doubted translation teaches a lesson.");
    const forget = (id) => button("Forget", () => show(offset, () => change("lessons/forgotten", { id })));
    return [
      el("table",
        el("thead", el("tr", ["Kind", "Lesson", "From", ""].map((name) => el("th", name)))),
        el("tbody", lessons.map(({ id, taught, origin }) =>
          el("tr", el("td", badge(taught.words ? "alias" : "example")), el("td", lessonText(taught)),
            el("td.muted", origin), el("td.figure", forget(id)))))),
      el("div.actions", el("span.muted", total > PAGE && `${number(offset + 1)} to ${number(offset + lessons.length)} of `, count(total, "lesson")),
        offset > 0 && button("Newer", () => show(offset - PAGE)), offset + PAGE < total && button("Older", () => show(offset + PAGE))),
    ];
  });
  function refresh() {
    if (drawn !== undefined && drawn !== known.store.version) show(0);
    drawn = known.store?.version;
  }
  show(0);
  return { element: el("div.page", card("Lessons", el("span.muted", "Each applies to every new intent"), table)), refresh };
}
