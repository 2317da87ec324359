// The review queue.

import { get, lookUp } from "./api.js";
import { badge, el, empty, tabs, when } from "./dom.js";
import { liveList } from "./list.js";
import { showProposal, showTranslation } from "./review.js";

const FILTERS = { "": "All", proposed: "Proposed", accepted: "Accepted", needs_review: "Doubtful", needs_clarification: "Questions" };
const ORDERS = { teaching: "Teaches most", newest: "Newest" };

export function queueView(number) {
  let [state, order] = ["", "teaching"];
  const place = el("div.place", empty("Nothing to review", "What you choose in the queue is shown here, with its plan."));
  const list = liveList({
    page: (before) => get("queue", { state, order, before }).then(({ items, next }) => [items, next]),
    name: (item) => JSON.stringify(item.proposal ?? item.translation),
    row: (item) => [
      el("span.title", item.summary),
      el("span.meta", badge(item.state), el("span.who", item.proposal && `#${item.proposal} · `, item.submitter), when(item.time)),
      item.reason && el("span.reason", item.reason),
    ],
    open: (item) => (item.proposal ? showProposal(place, item.proposal) : showTranslation(place, () => lookUp(item.translation))),
    nothing: empty("The queue is empty", "Proposals, drafts and questions from every channel come here."),
    wanted: number,
  });
  if (number) showProposal(place, number);
  const filters = tabs("Show", FILTERS, state, (chosen) => { state = chosen; list.refresh(); });
  const orders = tabs("Order", ORDERS, order, (chosen) => { order = chosen; list.refresh(); });
  return {
    element: el("div.split", el("aside", { "aria-label": "Queue" }, filters, orders, list.element), place),
    refresh: list.refresh,
    keys: { "j k": "next, previous", a: "go to Approve", e: "correct", x: "reject" },
  };
}
