// The view in which an intent is typed.

import { post } from "./api.js";
import { el, load, tabs } from "./dom.js";
import { namesCard } from "./names.js";
import { showTranslation } from "./review.js";

const PLACEHOLDERS = {
  text: "Say what the network should do. Nothing is in force until it is approved.",
  policy: "deny ssh from 192.0.2.0/24 during mon-fri",
};

// `randomUUID` is missing on a page that is served by plain HTTP from another host.
const newId = () => Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join("");

let view;

/** Built once, so that a look at another view loses no work. */
export const translateView = () => (view ??= build());

function build() {
  let field = "text";
  const place = el("div.place", { "aria-live": "polite" });
  const input = el("textarea", {
    "aria-label": "Intent", rows: 1, required: true, placeholder: PLACEHOLDERS.text, "data-key": "/", "data-focus": true,
    oninput: () => input.value || showNames(),
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      form.requestSubmit();
    },
  });
  const insert = (name) => {
    const gap = /\S$/.test(input.value.slice(0, input.selectionStart)) ? " " : "";
    input.setRangeText(`${gap}${name} `, input.selectionStart, input.selectionEnd, "end");
    input.focus();
  };
  const showNames = () => load(place, () => namesCard(insert));
  const choose = (chosen) => {
    field = chosen;
    input.placeholder = PLACEHOLDERS[field];
    input.classList.toggle("mono", field === "policy");
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const submission = { id: newId(), source: "console", urgent: true, [field]: input.value };
    showTranslation(place, () => post("intents", submission));
  };
  const form = el("form.composer", { onsubmit },
    tabs("Written in", { text: "English", policy: "Policy" }, field, choose), input, el("button.primary", "Translate"));
  showNames();
  return { element: el("div.page", form, place), keys: { "/": "intent", Enter: "translate", a: "go to Approve", e: "correct", x: "reject" } };
}
