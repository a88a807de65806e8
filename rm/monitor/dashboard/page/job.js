// Draws a job: its stages from left to right, where each runs, and what back-off holds.

import {badge, empty, faint, html, note, svg} from "./dom.js";
import {fold, rowsOf} from "./layout.js";
import {duration, nodeName, percent, sum} from "./words.js";

const width = 204, across = 34, down = 14, margin = 10, line = 16, mostPlaces = 4, mostLetters = 21;
const leastScale = 0.75, mostApart = 12;

export function jobTitle(job) {
  return job ? [`${job.name || job.id} `, badge(job.state)] : "Job";
}

export function jobDetail(state, job) {
  if (!job) return empty("There is no such job, or your tags do not show it.");
  const facts = [job.id, `by ${job.user}`, `on ${nodeName(state, job.node)}`, ...job.objects ?? []];
  return [
    html("p", {}, faint(facts.join(" · "))),
    job.reason && note(job.state, job.reason),
    job.limit && note("done", `It was ${job.limit}.`),
    state.graphs.length === 0 && empty(whyNoGraph(job)),
    state.graphs.map(g => [drawing(state, fold(g.stages, g.stages.length <= mostApart)), !job.ended && backOff(g)]),
  ];
}

function whyNoGraph(job) {
  if (job.protected) return "It runs a protected procedure, whose stages your tags do not show.";
  return job.state === "waiting" ? "Its stages appear once it runs." : "There are no stages to show.";
}

const backOff = graph => graph.back_off ? note("held", `Back-off: ${graph.back_off.join("; ")}.`) : note("idle", "No back-off: it takes input as fast as that comes.");

function condition(stage) {
  if (stage.running > 0) return ["working", `${stage.running} running${stage.waiting > 0 ? `, ${stage.waiting} waiting` : ""}`];
  if (stage.waiting > 0) return ["waiting", `${stage.waiting} waiting for input`];
  return stage.held ? ["held", stage.full ? "back-off starts here" : "held by back-off"] : ["idle", stage.role];
}

function drawing(state, stages) {
  const busy = stage => sum(stage.places, place => place.busy_seconds), all = sum(stages, busy) || 1;
  const height = 56 + line * Math.min(Math.max(1, ...stages.map(stage => stage.places.length)), mostPlaces);
  const spots = rowsOf(stages).map((row, i) => ({x: margin + stages[i].column * (width + across), y: margin + row * (height + down)}));
  const size = {width: Math.max(...spots.map(spot => spot.x)) + width + margin, height: Math.max(...spots.map(spot => spot.y)) + height + margin};
  const edges = stages.flatMap((stage, i) => stage.reads.map(j => {
    const [x1, y1, x2, y2] = [spots[j].x + width, spots[j].y + height / 2, spots[i].x, spots[i].y + height / 2];
    return svg("path", {class: x2 < x1 ? "feedback" : stages[j].held && "held", d: `M${x1} ${y1}C${x1 + across} ${y1} ${x2 - across} ${y2} ${x2} ${y2}`});
  }));
  const scale = Math.min(Math.max((document.getElementById("job").clientWidth - 2 * margin) / size.width, leastScale), 1);
  const frame = {viewBox: `0 0 ${size.width} ${size.height}`, width: Math.floor(scale * size.width), height: Math.floor(scale * size.height)};
  return html("div", {class: "graph", tabindex: 0, role: "group", "aria-label": "The job's stages"},
    svg("svg", {...frame, role: "list"}, edges, stages.map((stage, i) => box(state, stage, spots[i], height, busy(stage) / all))));
}

function box(state, stage, {x, y}, height, share) {
  const [tint, doing] = condition(stage);
  const where = place => [state.nodes.length > 1 && nodeName(state, place.node), place.device].filter(Boolean).join(" ") || "host";
  const places = stage.places.map(place => [where(place), duration(place.busy_seconds)]);
  const listed = places.length > mostPlaces ? [...places.slice(0, mostPlaces - 1), [`and ${places.length - mostPlaces + 1} more`, ""]] : places;
  const short = (text, most) => [...text].length > most ? `…${[...text].slice(1 - most).join("")}` : text; // the end says most
  const whole = [stage.name, doing, stage.full && !stage.held && "back-off starts here", `${percent(share)} of the job's busy time`, ...places.map(words => words.join(": "))];
  return svg("g", {class: `stage ${tint}`, transform: `translate(${x} ${y})`, role: "listitem"},
    svg("title", {}, whole.filter(Boolean).join("\n")),
    svg("rect", {class: "box", width, height, rx: 8}),
    stage.full && svg("rect", {class: "stop", x: -4, y: 8, width: 7, height: height - 16, rx: 2}),
    svg("text", {class: "name", x: 10, y: 19}, short(stage.name, mostLetters)),
    svg("text", {class: "state", x: 10, y: 35}, doing),
    svg("rect", {class: "track", x: 10, y: 41, width: width - 20, height: 4, rx: 2}),
    svg("rect", {class: "share", x: 10, y: 41, width: Math.round((width - 20) * share), height: 4, rx: 2}),
    listed.map(([place, time], i) => [
      svg("text", {x: 10, y: 62 + line * i}, short(place, mostLetters - 1)),
      svg("text", {x: width - 10, y: 62 + line * i, "text-anchor": "end"}, time),
    ]));
}
