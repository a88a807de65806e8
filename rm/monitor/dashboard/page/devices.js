// Draws each device's load, memory and transfers over time.

import {empty, faint, html, svg} from "./dom.js";
import {bytes, chosen, nodeName} from "./words.js";

const leastSamples = 60;

export function devices(state) {
  const shown = new Set(state.devices.map(d => d.node)), live = state.nodes.filter(node => !node.absent && !state.silent[node.id]);
  if (shown.size === 0) {
    return empty(chosen().node && !live.some(node => node.id === chosen().node) ? "That node does not answer." : "Your tags show no device.");
  }
  const span = Math.max(leastSamples, ...state.devices.map(d => d.history.load?.length ?? 0));
  return [
    state.devices.map(d => row(state, d, span)),
    !chosen().node && shown.size < live.length && empty(`These are ${shown.size} of ${live.length} nodes. Choose another in the tree.`),
  ];
}

function row(state, {node, name, lanes, memory, history}, span) {
  const rate = n => `${bytes(n)}/s`;
  return html("div", {class: "charts"},
    html("div", {}, html("h3", {}, nodeName(state, node)), faint(`${name}, ${lanes} ${lanes === 1 ? "lane" : "lanes"}`)),
    chart("Load", {load: history.load}, n => `${n}%`, span, 100),
    chart("Memory", {memory: history.memory}, bytes, span, 0, memory > 0 && `of ${bytes(memory)}`),
    chart("", {in: history.in, out: history.out}, rate, span));
}

// chart draws some series to one scale, with the latest sample at the right.
function chart(title, series, words, span, top = 0, remark = "") {
  const curves = Object.entries(series).map(([tint, values]) => [tint, values ?? [0]]);
  const peak = Math.max(...curves.flatMap(([, values]) => values)), scale = 100 / Math.max(top, peak, 1);
  const label = `${title || "Transfers"} over the last ${span} seconds, at most ${words(peak)}`;
  return html("figure", {},
    html("figcaption", {},
      curves.map(([tint, values]) => html("span", {class: tint}, `${title || (tint === "in" ? "In" : "Out")} `, html("b", {}, words(values.at(-1))))),
      remark && html("span", {}, remark),
      html("span", {}, `peak ${words(peak)}`)),
    svg("svg", {class: "chart", viewBox: `0 0 ${span - 1} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label},
      curves.map(([tint, values]) => {
        const first = span - values.length, points = values.map((value, i) => `${first + i},${Math.round(100 - value * scale)}`).join(" ");
        return svg("g", {class: tint}, svg("polygon", {points: `${first},100 ${points} ${span - 1},100`}), svg("polyline", {points}));
      })));
}
