// A list beside the detail of its chosen row. It pages, and keeps itself up to date.

import { button, el, failure, fill } from "./dom.js";

/** `page(before)` gives `[items, next]`. `row` gives an item's content, `name` its identity, and `open` shows it. */
export function liveList({ page, name, row, open, nothing, wanted }) {
  const element = el("div.list");
  let [pages, chosen, drawn, asked] = [1, wanted, null, 0];

  function choose(item) {
    chosen = name(item);
    for (const other of element.querySelectorAll("[data-row]")) other.setAttribute("aria-current", other.dataset.row === chosen);
    open(item);
  }

  async function refresh() {
    const turn = ++asked;
    try {
      let [items, next] = await page(null);
      for (let more = 1; next !== null && (more < pages || items.length === 0); more++) {
        const [others, after] = await page(next);
        [items, next] = [[...items, ...others], after];
      }
      // A ranking can change between its pages.
      items = [...new Map(items.map((item) => [name(item), item])).values()];
      if (turn === asked && drawn !== JSON.stringify([items, next])) draw(items, next);
    } catch (error) {
      drawn = null;
      fill(element, failure(error));
    }
  }

  function draw(items, next) {
    drawn = JSON.stringify([items, next]);
    const focused = document.activeElement.dataset.row;
    const rows = items.map((item) =>
      button(row(item), () => choose(item), { "data-row": name(item), "aria-current": String(name(item) === chosen) }));
    fill(element, rows.length ? rows : nothing,
      next !== null && button("Show more", () => { pages++; refresh(); }, { class: "more" }));
    rows.find((one) => one.dataset.row === focused)?.focus();
    if (chosen == null && items.length) choose(items[0]);
  }

  refresh();
  return { element, refresh };
}
