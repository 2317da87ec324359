// A plan: what a change does to the version in force.

import { badge, button, card, count, diagnostic, el, notice, part, ticked } from "./dom.js";
import { owner, policyText, rule } from "./highlight.js";

const SHOWN = 200;
const SIGNS = { added: "+", removed: "−", redefined: "~" };

export function ruleLines(kind, rules) {
  const lines = rules.slice(0, SHOWN).map((one) =>
    el(`div.line.${kind}`, el("span.sign", { title: kind }, SIGNS[kind]), rule(one.text), owner(one)));
  return [lines, rules.length > SHOWN && el("p.muted", `and ${count(rules.length - SHOWN, "more rule")} ${kind}`)];
}

const detail = (label, ...body) => el("p.detail", el("span.muted", label), el("span", body));
const example = (witness) => witness && detail("Example", el("code", witness.text));
const decider = (cited) => (cited ? [rule(cited.text), " ", owner(cited)] : el("span.muted", "no rule"));

const flow = (tone) => (change) =>
  el(`div.item.${tone}`,
    change.flows.map((text) => el("p", rule(text))),
    detail("Was", decider(change.old_rule)),
    detail("Now", decider(change.new_rule)),
    change.exceptions > 0 && el("p.muted", `Apart from what is decided by ${count(change.exceptions, "other rule")}`),
    change.unknown.length > 0 && el("p.muted", `Undecidable by address or port: it depends on ${change.unknown.join(", ")}`),
    example(change.witness));

// A finding about a whole rule quotes it, so its line number and excerpt would add nothing.
const finding = (found) =>
  el(`div.item.${{ error: "bad", warning: "warn", note: "info" }[found.severity]}`,
    diagnostic(found.rule && !found.file ? { message: found.message, hint: found.hint } : found), example(found.witness));

const idle = (entry) =>
  el("div.item.warn",
    el("p", rule(entry.rule.text), ": ", ticked(entry.reason)),
    entry.others.map((other) => detail("See", decider(other))),
    example(entry.witness));

/** `takeOffer` is given the change that would work. */
export function planCard(title, { plan, base, plan_id, notices }, footer, takeOffer) {
  const listed = (name, heading, entries, show) =>
    entries.length > 0 &&
    part(heading, entries.slice(0, SHOWN).map(show),
      (plan.abridged.includes(name) || entries.length > SHOWN) && el("p.muted", "There may be more than these."));
  const explained = (found) => plan.no_effect.some((entry) =>
    JSON.stringify([entry.rule, entry.others]) === JSON.stringify([found.rule, found.others]));
  const changed = (added, removed, ...between) =>
    added.length + removed.length + between.flat().length > 0 &&
    [ruleLines("removed", removed), between, ruleLines("added", added)];
  const rules = changed(plan.added, plan.removed,
    plan.replaced.map((pair) => [ruleLines("removed", [pair.old]), ruleLines("added", [pair.new])]));
  const guards = changed(plan.guards_added, plan.guards_removed);
  return card(title,
    [el("span.muted", { title: `Plan ${plan_id}` }, `against version ${base}`),
      plan.approvable ? badge("approvable", "good") : badge("can't be approved", "bad")],
    plan.refusals.length > 0 && notice("bad", plan.refusals.join(" ")),
    notices.map((text) => notice("warn", text)),
    listed("errors", "Errors", plan.errors, finding),
    listed("guards", "Broken guards", plan.broken_guards, finding),
    listed("settings", "Inventory", plan.settings, (text) => el("p", text)),
    rules && part("Rules", rules),
    plan.redefined.length > 0 && part("New meaning", ruleLines("redefined", plan.redefined)),
    guards && part("Guards", guards),
    listed("opened", "Opened", plan.opened, flow("good")),
    listed("closed", "Closed", plan.closed, flow("bad")),
    listed("defaulted", "Same as default", plan.defaulted, flow("plain")),
    listed("no_effect", "No effect", plan.no_effect, idle),
    listed("conflicts", "Conflicts", plan.conflicts.filter((found) => !explained(found)), finding),
    plan.approvable && plan.conflicts.length === 0 && part("Conflicts", el("p.muted", "None, and every guard holds.")),
    plan.offer && part("Would work", el("pre.policy", policyText(plan.offer.trim())),
      takeOffer && button("Use this instead", () => takeOffer(plan.offer))),
    footer);
}
