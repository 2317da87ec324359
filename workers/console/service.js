// How the service is doing. The samples are taken whichever view is open.

import { get } from "./api.js";
import { chart } from "./chart.js";
import { badge, card, el, empty, failure, fill, number } from "./dom.js";

const [LEAST_MS, KEPT_MS, GAP_MS] = [60_000, 15 * 60_000, 10_000];
const samples = [];

export function sample(state) {
  const now = Date.now();
  if (samples.length && now - samples.at(-1).time > GAP_MS) samples.push({ time: now - 1, state: null });
  samples.push({ time: now, state });
  while (samples[0].time < now - KEPT_MS) samples.shift();
}

const total = (state) => Object.values(state.finished).reduce((sum, one) => sum + one, 0);
const duration = (ms) => (ms >= 1000 ? `${+(ms / 1000).toFixed(1)} s` : `${+ms.toFixed(ms < 10 ? 1 : 0)} ms`);
const depth = (read) => samples.map(({ time, state }) => [time, state && read(state)]);

/** The mean of what finished between each two samples, if anything did. `read` gives a count and its seconds so far. */
const latency = (read) => samples.flatMap(({ time, state }, index) => {
  const earlier = samples[index - 1]?.state;
  if (!state || !earlier) return [[time, null]];
  const [[steps, seconds], [stepsBefore, secondsBefore]] = [read(state), read(earlier)];
  return steps > stepsBefore ? [[time, (1000 * (seconds - secondsBefore)) / (steps - stepsBefore)]] : [];
});

const SIGNS = { accepted: "Accepted", unknown_words: "With unknown words" };
const share = ({ count, of }) => (of ? `${Math.round((100 * count) / of)}% of ${number(of)}` : "–");

const driftTable = (drift) => el("table",
  el("thead", el("tr", el("th", "New intents"), ["Latest", "Before them", "Trend"].map((name) => el("th.figure", name)))),
  el("tbody", Object.entries(drift).map(([sign, { recent, usual, shifted }]) =>
    el("tr", el("td", SIGNS[sign]),
      [share(recent), share(usual), shifted ? badge("shifted", "warn") : "no shift seen"].map((value) => el("td.figure", value))))));

export function serviceView() {
  const [element, drift] = [el("div.page"), el("div")];
  function refresh() {
    const { state, time } = samples.at(-1) ?? {};
    if (!state) return fill(element, empty("No sample yet", "The first comes when the gateway answers."));
    get("drift").then(driftTable, failure).then((content) => fill(drift, content));
    const blocks = Object.entries(state.blocks);
    const each = (series) => Object.fromEntries(blocks.map(([name]) => [name, series(name)]));
    const tile = (name, value, tone = "plain") => el(`div.tile.${value ? tone : "plain"}`, el("span", name), el("strong", number(value)));
    const [depths, latencies] = [el("div.panel"), el("div.panel")];
    fill(element,
      el("div.tiles", tile("Unfinished", state.unfinished), tile("Running", state.running),
        tile("Accepted", state.finished.accepted), tile("Needs review", state.finished.needs_review),
        tile("Asked a question", state.finished.needs_clarification), tile("Rejected", state.finished.rejected),
        tile("Dead letters", state.dead_letters, "bad"),
        tile("Undelivered events", Object.values(state.undelivered).reduce((sum, one) => sum + one, 0), "warn")),
      el("div.columns",
        card("Queue depths", el("span.muted", "waiting for each block"), depths),
        card("Latencies", el("span.muted", "mean of what finished between samples"), latencies)),
      card("Drift", el("span.muted", "as they were first translated"), drift),
      card("Blocks", null, el("table",
        el("thead", el("tr", el("th", "Block"), ["Workers", "Waiting", "Steps", "Mean step"].map((name) => el("th.figure", name)))),
        el("tbody", blocks.map(([name, block]) =>
          el("tr", el("td", name), [
            block.workers || badge("no worker", "bad"), number(block.waiting), number(block.steps),
            block.steps ? duration((1000 * block.seconds) / block.steps) : "–",
          ].map((value) => el("td.figure", value))))))));
    const frame = [depths.clientWidth, Math.min(samples[0].time, time - LEAST_MS), time];
    fill(depths, chart("Queue depths",
      { ...each((name) => depth((one) => one.blocks[name].waiting)), "unfinished in all": depth((one) => one.unread + one.unfinished) }, number, ...frame));
    fill(latencies, chart("Latencies", {
      ...each((name) => latency((one) => [one.blocks[name].steps, one.blocks[name].seconds])),
      "end to end": latency((one) => [total(one), one.seconds]),
    }, duration, ...frame));
  }
  return { element, refresh };
}
