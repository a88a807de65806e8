// Arranges a job's stages in columns. An edge from a later stage is feedback.

import {sum} from "./words.js";

// columnsOf puts each stage one column after all that it reads.
function columnsOf(stages) {
  const columns = [];
  stages.forEach((stage, i) => columns.push(Math.max(-1, ...stage.reads.filter(j => j < i).map(j => columns[j])) + 1));
  return columns;
}

// fold returns one stage for all those of a name in a column, or with apart, each by itself.
export function fold(stages, apart) {
  stages = stages.map(stage => ({reads: [], places: [], ...stage}));
  const columns = columnsOf(stages);
  const groups = [...Map.groupBy(stages.keys(), i => apart ? i : `${columns[i]} ${stages[i].name}`).values()].sort((a, b) => columns[a[0]] - columns[b[0]]);
  const folded = new Map(groups.flatMap((group, i) => group.map(j => [j, i])));
  return groups.map(group => {
    const all = group.map(i => stages[i]), places = Map.groupBy(all.flatMap(stage => stage.places), place => `${place.node} ${place.device}`);
    return {
      name: all.length > 1 ? `${all[0].name} ×${all.length}` : all[0].name, role: all[0].role, column: columns[group[0]],
      reads: [...new Set(all.flatMap(stage => stage.reads).map(j => folded.get(j)))],
      places: [...places.values()].map(same => ({...same[0], busy_seconds: sum(same, place => place.busy_seconds)})),
      running: sum(all, stage => stage.running), waiting: sum(all, stage => stage.waiting),
      full: all.some(stage => stage.full), held: all.some(stage => stage.held),
    };
  });
}

// rowsOf gives each folded stage a row near what it reads. The first few rows are filled
// from their middle, so that a tall column pushes no other out of view.
export function rowsOf(stages) {
  const rows = [], columns = [...Map.groupBy(stages.keys(), i => stages[i].column).values()];
  const middle = Math.min(Math.max(...columns.map(column => column.length)), 5);
  for (const column of columns) {
    const pull = i => {
      const from = stages[i].reads.filter(j => stages[j].column < stages[i].column);
      return sum(from, j => rows[j]) / (from.length || 1);
    };
    column.sort((a, b) => pull(a) - pull(b)).forEach((i, row) => rows[i] = row + Math.max(middle - column.length, 0) / 2);
  }
  return rows;
}
