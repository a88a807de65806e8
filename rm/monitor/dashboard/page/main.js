// Asks the node for its state once a second, while the page is in view, and shows it.

import {devices} from "./devices.js";
import {find, show} from "./dom.js";
import {jobDetail, jobTitle} from "./job.js";
import {faults, jobs, nodes, totals, users} from "./panels.js";
import {choose, chosen} from "./words.js";

const period = 1000, patience = 10000;
const blank = {nodes: [], silent: {}, devices: [], jobs: [], graphs: [], faults: [], users: []};
const element = id => document.getElementById(id), main = document.querySelector("main");

let paused = false, ended = false, timer, asked = 0, openJob = chosen().job;

function draw(state) {
  for (const [id, panel] of Object.entries({totals, nodes, users, faults, jobs, devices})) show(id, panel(state));
  show("user", state.user);
  const id = chosen().job, job = state.jobs.find(job => job.id === id);
  main.hidden = false;
  element("detail").hidden = !id;
  show("job-title", jobTitle(job));
  show("job", id && jobDetail(state, job));
  if (id !== openJob) (id ? element("job-title") : find(`job ${openJob}`))?.focus();
  openJob = id;
}

function tell(pulse, problem = "") {
  element("pulse").className = `badge ${problem ? "lost" : pulse}`;
  show("pulse", pulse);
  show("problem", problem);
  main.classList.toggle("stale", problem !== "");
}

function signedOut() {
  ended = true;
  draw({...blank, user: ""});
  main.hidden = true;
  tell("signed out", "You are signed out. To sign in again, run accelnode dashboard and open the link that it prints.");
}

async function refresh() {
  clearTimeout(timer);
  if (ended) return;
  const turn = ++asked;
  let reply, state;
  try {
    reply = await fetch(`state?${new URLSearchParams(chosen())}`, {signal: AbortSignal.timeout(patience)});
    if (reply.ok) state = await reply.json();
  } catch {
    // There is no state, which is told below.
  }
  if (turn !== asked || ended) return;
  if (reply?.status === 401) return signedOut();
  if (!paused && !document.hidden) timer = setTimeout(refresh, period);
  if (!state) return tell("no answer", "The node does not answer, so this page is out of date. If the node has restarted, run accelnode dashboard for a new link.");
  draw({...blank, ...state});
  tell(paused ? "paused" : "live");
}

function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
  show("theme", `Theme: ${theme}`);
}

function closeJob() {
  if (chosen().job) location.hash = choose({job: ""});
}

element("theme").onclick = () => setTheme({auto: "light", light: "dark"}[document.documentElement.dataset.theme] ?? "auto");
element("close").onclick = closeJob;
element("pause").onclick = () => {
  paused = !paused;
  show("pause", paused ? "Resume" : "Pause");
  refresh();
};
element("sign-out").onclick = () => fetch("sign-out", {method: "POST"}).then(signedOut, refresh);
addEventListener("keydown", event => event.key === "Escape" && closeJob());
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => !document.hidden && !paused && refresh());

setTheme(localStorage.theme ?? "auto");
refresh();
