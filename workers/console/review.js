// One translation or proposal: what was asked, what it would do, and what can be done about it.

import { change, finished, get, known, post } from "./api.js";
import { codeCard } from "./code.js";
import { badge, button, card, diagnostic, el, facts, failure, fill, load, notice, part, when } from "./dom.js";
import { intentText, policyText } from "./highlight.js";
import { teachingPart } from "./lessons.js";
import { planCard } from "./plan.js";

const UNPLACED_QUESTIONS = ["intent", "amount"];

/** `find` gives a record, which need not have finished. */
export const showTranslation = (place, find) =>
  load(place, async () => translationView(place, await finished(await find())), "Translating…");

export const showProposal = (place, number, ...above) =>
  load(place, async () => [above, proposalView(place, await get(`proposals/${number}`))], "Planning…");

export function originParts(origin, policy, explanation, asked = []) {
  const { text, grounded_text: grounded, mentions = [], ignored = [], answers = {}, citations = [] } = origin ?? {};
  const said = Object.entries(answers);
  return [
    text && part("Intent", intentText(grounded ?? text, grounded ? mentions : [], ignored, asked),
      said.length > 0 && [el("p.muted", `Typed as “${text}”`), el("p.muted", `Answered: ${said.map(([, answer]) => answer).join("; ")}`)]),
    policy && part("Policy", el("pre.policy", policyText(policy.trim(), mentions))),
    explanation && part("Read back", el("p.prose", explanation)),
    citations.length > 0 && part("Sources", citations.map(({ words, source, line, passage }) =>
      el("div.item.info", el("p", `“${words}” `, el("span.muted", `${source}, line ${line}`)), el("p.prose.muted", passage)))),
    ignored.length > 0 && part("Ignored", el("p.muted", ignored.join(" · "))),
  ];
}

export const correctionParts = (corrections) =>
  corrections.map(({ by, time, was }) =>
    part("Corrected", el("p.muted", `By ${by} at `, when(time), ", from"), el("pre.policy.old", was.trim())));

const doubts = (found) => found.length > 0 && part("Doubts", found.map((one) => el("div.item.warn", diagnostic(one))));

async function translationView(place, record) {
  const { result, source, id, generation } = record;
  const translation = { source, id, generation };
  const preview = result.policy && (await post("plans", { translation }));
  const asked = result.questions.map((question) => question.id).filter((words) => !UNPLACED_QUESTIONS.includes(words));
  const answer = (answers) => showTranslation(place, () => post("answers", { source, id, answers }));
  const steps = actions(place, preview, result.policy, {
    adopt: async () => (await change("proposals", { translation })).proposal.number,
    reject: (reason) => change("dismissals", { translation, reason }),
    mayPropose: true,
  });
  const summary = card("Translation",
    [result.policy && el("span.muted", `confidence ${result.confidence.toFixed(2)}`), badge(result.status)],
    originParts({ ...record, ...record.submission, ignored: result.ignored, citations: result.citations }, result.policy, preview?.explanation, asked),
    !result.policy && result.questions.length === 0 && part("Why", el("p.prose", result.explanation)),
    result.policy && doubts(result.diagnostics),
    result.questions.map((question, index) => questionPart(question, answer, index === 0)),
    facts({ Submitter: record.submitter, Received: when(record.received), Inventory: record.pins.inventory }),
    result.questions.length > 0 && !preview && steps.bar);
  if (!preview) return el("div.review.single", summary);
  return layout(summary, preview, steps, (query) => post("plans/code", { translation }, query));
}

function questionPart(question, answer, isFirst) {
  const reply = (said) => answer({ [question.id]: said });
  const input = el("input", {
    required: true, "aria-label": "Your own answer", "data-focus": isFirst && question.choices.length === 0,
    placeholder: question.choices.length ? "Or in your own words" : "Your answer",
  });
  return part("Question", el("p.prose", question.text),
    el("form.row", { onsubmit(event) { event.preventDefault(); reply(input.value); } },
      question.choices.map((choice, index) =>
        button(choice, () => reply(choice), { class: "choice", "data-focus": isFirst && index === 0 })),
      input, el("button", "Answer")));
}

function proposalView(place, { proposal, policy, preview }) {
  const { number, origin, decision } = proposal;
  const steps = preview && actions(place, preview, policy, {
    adopt: async () => number,
    reject: (reason) => change(`proposals/${number}/rejection`, { reason }),
  });
  const summary = card(`Proposal ${number}`,
    [origin?.status === "needs_review" && badge(origin.status), badge(proposal.status)],
    !policy && !origin && !proposal.note && part("Change", el("p.prose", proposal.summary)),
    proposal.note && part("Note", el("p.prose", proposal.note)),
    originParts(origin, policy, preview?.explanation),
    origin && doubts(origin.diagnostics),
    correctionParts(proposal.corrections),
    facts({ Requester: proposal.requester, Submitter: proposal.submitter, Proposed: when(proposal.time) }),
    decision && outcome(decision));
  if (!preview) return el("div.review.single", summary);
  return layout(summary, preview, steps, (query) => get(`proposals/${number}/code`, query));
}

/** The buttons come after the plan, as that is what gets approved. */
function layout(summary, preview, steps, fetchCode) {
  const { added, replaced } = preview.plan;
  const excerpt = async (target, partial) => ({ ...(await fetchCode({ target, partial, new: true })), isExcerpt: true });
  const scopes = {
    ...(added.length + replaced.length > 0 && { "New rules": excerpt }),
    "All, once approved": (target, partial) => fetchCode({ target, partial }),
  };
  return el("div.review", summary, planCard("Plan", preview, steps.bar, steps.correct), codeCard(scopes));
}

function outcome({ by, time, reason, version }) {
  if (version === null) return notice("plain", `Rejected by ${by} at `, when(time), reason && `: ${reason}`);
  return notice("good", `Approved by ${by} at `, when(time), `, as version ${version}. `,
    known.caller.role !== "submit" && el("a", { href: `#/history/${version}` }, "See it in the history"));
}

/** `adopt` gives the proposal's number, and makes the proposal first if this is still a translation. */
function actions(place, preview, policy, { adopt, reject, mayPropose }) {
  const [bar, trouble] = [el("div.actions"), el("div")];
  const teaching = teachingPart(preview?.teaching, !preview?.hindrance);
  const attempt = async (work) => {
    bar.inert = true;
    fill(trouble);
    try {
      await work();
    } catch (error) {
      fill(trouble, failure(error));
    }
    bar.inert = false;
  };
  const approve = () => attempt(async () => {
    const number = await adopt();
    // The plan on the screen is never replaced unasked, so this is the one that was read.
    const approval = { plan_id: preview.plan_id, ...teaching.agreed() };
    const refused = await change(`proposals/${number}/approval`, approval).then(() => null, (error) => error);
    if (refused && refused.status !== 409) throw refused;
    await showProposal(place, number, refused && failure(refused));
  });
  const correct = (text) => attempt(async () => {
    const number = await adopt();
    await change(`proposals/${number}/correction`, { policy: text });
    await showProposal(place, number);
  });
  const ask = (field, label, tone, send) => {
    const onsubmit = (event) => { event.preventDefault(); send(field.value); };
    const onkeydown = (event) => {
      if (event.key === "Escape") rest();
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) onsubmit(event);
    };
    fill(bar, el("form.row", { onsubmit, onkeydown }, field, el(`button.${tone}`, label), button("Cancel", rest)));
    field.focus();
  };
  const edit = () => {
    const field = el("textarea.mono", { "aria-label": "Corrected policy", rows: 4, spellcheck: "false" });
    field.value = policy;
    ask(field, "Save and plan again", "primary", correct);
  };
  const decline = () =>
    ask(el("input", { "aria-label": "Reason", placeholder: "Reason (optional)", maxlength: 2000 }), "Confirm rejection", "danger",
      (reason) => attempt(async () => showProposal(place, (await reject(reason || null)).proposal.number)));
  function rest() {
    fill(trouble);
    const mayApprove = preview?.plan.approvable && !preview.hindrance;
    fill(bar,
      preview && button("Approve", approve,
        { class: mayApprove && "primary", "data-key": "a", "data-careful": true, disabled: !mayApprove }),
      preview && mayPropose && button("Propose", () => attempt(async () => showProposal(place, await adopt())),
        { class: preview.plan.approvable && !mayApprove && "primary" }),
      policy && button("Correct", edit, { "data-key": "e" }),
      button("Reject", decline, { "data-key": "x" }),
      preview?.hindrance && el("span.muted", `${preview.hindrance}.`));
  }
  rest();
  return { bar: el("footer", teaching.element, trouble, bar), correct: policy && correct };
}
