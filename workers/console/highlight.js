// Marks an intent's words, and the same names and values in its policy. Pointing at one lights the other.

import { el } from "./dom.js";

const VERBS = {
  allow: "good", deny: "bad", remove: "bad", limit: "verb", reserve: "verb", quota: "verb", prioritize: "verb",
  deprioritize: "verb", route: "verb", balance: "verb", ensure: "verb", when: "verb", policy: "verb",
};
const JOINTS = new Set(
  "from to for between and except during max min per host then via avoiding over paths of is lasting priority by".split(" "));
const COLOURS = { endpoint: "party", middlebox: "party", contact: "party", service: "service", window: "time" };
const MARKED_CHARACTERS = 100_000;

const quoted = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

function mark(text, mention) {
  const colour = mention.value === null ? "open" : (COLOURS[mention.kind] ?? "amount");
  const title = mention.value === null ? "Not settled" : `${mention.kind}: ${mention.value}`;
  const light = (on) => (event) => {
    for (const other of event.target.closest(".card").querySelectorAll("mark")) {
      other.classList.toggle("lit", on && other.title === title);
    }
  };
  return el(`mark.${colour}`, { title, onmouseenter: light(true), onmouseleave: light(false) }, text);
}

/** `asked` are the words that a question is about. The offsets of mentions count code points. */
export function intentText(text, mentions, ignored = [], asked = []) {
  const points = Array.from(text);
  const spans = mentions.filter((mention) => mention.kind !== "reference");
  const locate = (words, make) => {
    const at = text.indexOf(words);
    const start = Array.from(text.slice(0, at)).length;
    return at < 0 ? [] : [{ start, end: start + Array.from(words).length, make }];
  };
  const all = [
    ...ignored.flatMap((words) => locate(words, (own) => el("span.ignored", { title: "Ignored" }, own))),
    ...asked.flatMap((words) => locate(words, (own) => mark(own, { value: null }))),
    ...spans.map((mention) => ({ ...mention, make: (own) => mark(own, mention) })),
  ].sort((one, other) => one.start - other.start);
  const pieces = [];
  let done = 0;
  for (const { start, end, make } of all) {
    if (start < done) continue;
    pieces.push(points.slice(done, start).join(""), make(points.slice(start, end).join("")));
    done = end;
  }
  return el("p.intent", pieces, points.slice(done).join(""));
}

export function policyText(text, mentions = []) {
  if (text.length > MARKED_CHARACTERS) return [text];
  const meanings = new Map();
  for (const mention of mentions.filter((one) => one.value && one.kind !== "reference")) {
    for (const value of [mention.value, ...mention.value.split(", ")]) meanings.set(value, mention);
  }
  const values = [...meanings.keys()].sort((one, other) => other.length - one.length);
  const tokens = [...values.map((value) => `${quoted(value)}(?![\\w.:/-])`), '"(?:[^"\\\\\\n]|\\\\.)*"', "[\\w.:/-]+"];
  return text.split(new RegExp(`(${tokens.join("|")})`)).map((token) => {
    if (meanings.has(token)) return mark(token, meanings.get(token));
    if (Object.hasOwn(VERBS, token)) return el(`span.word.${VERBS[token]}`, token);
    if (JOINTS.has(token)) return el("span.muted", token);
    return /\w-\w/.test(token) ? el("span.unbroken", token) : token;
  });
}

export const rule = (text) => el("code.rule", policyText(text));
export const owner = ({ policy, priority }) =>
  policy !== null && el("span.owner", policy, priority !== 0 && ` · priority ${priority}`);
