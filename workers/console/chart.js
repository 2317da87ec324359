// Lines over the last few minutes.

import { el, svg } from "./dom.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [220, 64, 16, 14, 26];
const DOT_SPACING = 12;

/** The least of 4, 8, 20, 40… that holds the value, so that the four steps of the axis are round. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 4)));
  return [1, 2, 4, 8, 10].map((step) => step * power).find((top) => top >= Math.max(value, 4) && top % 4 === 0) ?? 20 * power;
}

/** `series` has, by name, `[time, value]` pairs. A null value is a gap. */
export function chart(label, series, format, width, start, end) {
  const lines = Object.entries(series);
  const top = ceiling(Math.max(0, ...lines.flatMap(([, points]) => points.map(([, value]) => value ?? 0))));
  const x = (time) => LEFT + ((width - LEFT - RIGHT) * (time - start)) / (end - start);
  const y = (value) => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * value) / top;
  const quarters = [0, 0.25, 0.5, 0.75, 1];
  const path = (points) => points
    .map(([time, value], index) => (value === null ? "" : `${points[index - 1]?.[1] == null ? "M" : "L"}${x(time)} ${y(value)}`))
    .join("");
  const dots = (points) => points
    .filter(([, value]) => value > 0 && points.length <= width / DOT_SPACING)
    .map(([time, value]) => svg("circle", { cx: x(time), cy: y(value), r: 2.5 }));
  const lastOf = (points) => points.findLast(([, value]) => value !== null)?.[1];
  return [
    svg("svg.chart", { viewBox: `0 0 ${width} ${HEIGHT}`, height: HEIGHT, role: "img", "aria-label": label },
      quarters.map((share) => [
        svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(top * share), y2: y(top * share) }),
        svg("text", { x: LEFT - 8, y: y(top * share) + 4, "text-anchor": "end" }, format(top * share)),
        svg("text", { x: x(start + (end - start) * share), y: HEIGHT - 6, "text-anchor": { 0: "start", 1: "end" }[share] ?? "middle" },
          new Date(start + (end - start) * share).toLocaleTimeString("sv")),
      ]),
      lines.map(([, points], index) => svg(`g.series-${index}`, svg("path", { d: path(points) }), dots(points)))),
    el("ul.legend", lines.map(([name, points], index) =>
      el(`li.series-${index}`, el("span", name), el("strong", lastOf(points) === undefined ? "–" : format(lastOf(points)))))),
  ];
}
