// Turns numbers into text, and the page's choices into addresses.

export const sum = (list, part) => list.reduce((total, item) => total + part(item), 0);
export const percent = share => `${Math.round(100 * share)}%`;
export const count = n => n.toLocaleString("en");

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 5);
  const value = n / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 10) return `${Math.max(seconds, 0).toFixed(1)} s`;
  if (seconds < 100) return `${Math.round(seconds)} s`;
  const [value, unit] = seconds < 6000 ? [seconds / 60, "min"] : [seconds / 3600, "h"];
  return `${value.toFixed(value < 10 ? 1 : 0)} ${unit}`;
}

export const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

// nodeName returns a node's machine, or its address where that would not tell it from others.
export function nodeName(state, id) {
  const {host, address} = state.nodes.find(node => node.id === id) ?? {};
  return host && state.nodes.filter(node => node.host === host).length === 1 ? host : address || id;
}

// The chosen node and job are in the address, so that Back and reloading work.
export const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const choose = change => `#${new URLSearchParams(Object.entries({...chosen(), ...change}).filter(([, value]) => value))}`;

// link returns the attributes of a link that chooses a node or a job.
export const link = (kind, id) => ({href: choose({[kind]: id}), "data-key": `${kind} ${id}`, "aria-current": (chosen()[kind] ?? "") === id && "true"});
