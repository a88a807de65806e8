// Each function here returns the contents of one part of the page.

import {badge, bar, empty, faint, html, table} from "./dom.js";
import {bytes, choose, chosen, count, duration, link, nodeName, percent, secondsBetween, sum} from "./words.js";

const here = item => !chosen().node || item.node === chosen().node;

export function totals(state) {
  const live = state.nodes.filter(node => !node.absent), absent = state.nodes.length - live.length;
  const devices = live.flatMap(node => node.devices ?? []), lanes = sum(devices, d => d.lanes);
  const jobs = which => state.jobs.filter(job => job.state === which).length;
  const recent = state.faults.filter(fault => secondsBetween(fault.time, state.now) < 3600).length;
  const tile = (name, value, rest, tint) => html("div", {}, html("dt", {}, name), html("dd", {}, html("b", {class: tint}, value), faint(rest)));
  return [
    tile("Nodes", live.length, absent ? `live, ${absent} absent` : "live", absent > 0 && "absent"),
    tile("Jobs", jobs("running"), `running, ${jobs("waiting")} waiting`),
    tile("Load", percent(sum(devices, d => d.load * d.lanes) / (lanes || 1)), `of ${lanes} ${lanes === 1 ? "lane" : "lanes"}`),
    tile("Faults", recent, "in the last hour", recent > 0 && "failed"),
  ];
}

export function nodes(state) {
  const known = new Set(state.nodes.map(node => node.id));
  const above = node => [node.parent, node.primary].find(id => known.has(id)) ?? "";
  const below = id => {
    const children = state.nodes.filter(node => above(node) === id);
    return children.length > 0 && html("ul", {}, children.map(node => html("li", {}, member(state, node), below(node.id))));
  };
  return [state.nodes.length > 1 && html("a", {class: "member", ...link("node", "")}, "All nodes"), below("")];
}

function member(state, node) {
  const trouble = node.absent ?? state.silent[node.id], name = nodeName(state, node.id);
  const facts = [node.address && node.id, name !== node.address && node.address, node.alternate && `alternate ${nodeName(state, node.alternate)}`];
  return html("a", {class: "member", ...link("node", node.id)},
    html("b", {}, name),
    node.id === state.self && state.nodes.length > 1 && badge("this one", "idle"),
    node.draining && badge("draining"),
    trouble && badge(node.absent ? "absent" : "silent"),
    html("div", {class: "faint"}, trouble || facts.filter(Boolean).join(" · ")),
    !trouble && node.devices?.map(d => html("div", {class: "gauge"}, html("span", {}, d.name), bar(d.load, `load of ${d.name}`), html("span", {}, percent(d.load)))));
}

export function users(state) {
  if (state.users.length === 0) return empty("Nobody whose work you may see has used a device yet.");
  const all = sum(state.users, user => user.busy_seconds);
  return table(["User", "Weight", "Busy", "Memory", "Moved"], state.users.map(user => [
    [html("div", {}, user.name), bar(user.busy_seconds / all, "part of the time that is shown")],
    user.weight, duration(user.busy_seconds), bytes(user.held_bytes), bytes(user.uploaded_bytes + user.downloaded_bytes),
  ]));
}

export function faults(state) {
  const list = state.faults.filter(here);
  if (list.length === 0) return empty("No faults.");
  return html("ul", {}, list.map(fault => html("li", {},
    badge(fault.kind),
    faint(`${duration(Math.max(secondsBetween(fault.time, state.now), 0))} ago on ${nodeName(state, fault.node)} `),
    fault.job && html("a", {href: choose({job: fault.job})}, fault.job),
    html("div", {}, fault.text))));
}

export function jobs(state) {
  const list = state.jobs.filter(here);
  if (list.length === 0 && chosen().node && state.jobs.length > 0) return empty("No jobs were started on this node.");
  if (list.length === 0) return empty("No jobs yet. Try: ", html("code", {}, "accelnode run predict --node ADDR"));
  return [
    table(["Job", "User", "Node", "State", "Frames", "Time"], list.map(job => [
      [html("a", link("job", job.id), job.name || job.id), job.state === "waiting" && html("div", {class: "faint"}, job.reason)],
      job.user, nodeName(state, job.node), badge(job.state),
      html("span", {class: job.state},
        bar(job.total ? job.done / job.total : Number(job.state === "done"), "progress"),
        job.total ? `${count(job.done)} of ${count(job.total)}` : count(job.done)),
      [duration(secondsBetween(job.started, job.ended ?? state.now)), timeLeft(state, job)],
    ])),
    state.omitted > 0 && empty(`${count(state.omitted)} more are in the CSV file.`),
  ];
}

function timeLeft(state, job) {
  const done = job.done - (job.resumed ?? 0);
  return job.state === "running" && job.total > 0 && done > 0 &&
    faint(`, ${duration(secondsBetween(job.started, state.now) * (job.total - job.done) / done)} left`);
}
