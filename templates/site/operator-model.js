// Reads the operator data, chooses the columns, and finds what differs. It draws nothing.
"use strict";

const operatorModel = (() => {
  const MOST_COLUMNS = 40;
  const WORST_FIRST = "crash timeout wrong unsupported rejected partly-rejected fallback narrowed undecided dispatched view native".split(" ");
  const items = (text) => text.toLowerCase().split(",").map((item) => item.trim()).filter(Boolean);

  const groupBy = (list, key) => {
    const groups = new Map();
    for (const item of list) {
      const name = key(item);
      if (!groups.has(name)) groups.set(name, []);
      groups.get(name).push(item);
    }
    return [...groups.values()];
  };

  const labelOf = (table, [outcome, , , detail]) =>
    outcome === "rejected" && /^\d+ of \d+ inputs/.test(table.details[detail][0]) ? "partly-rejected" : outcome;

  // One operator's results in one column, in every dtype or only in the given one.
  const results = (table, column, row, only) => {
    const number = table.sheets[column.sheet][row] || 0;
    if (column.kind === "declared") {
      // A torch wheel has no name for a gradient, and an add-on lists only what it adds.
      const silent = column.addon || (table.framework === "torch" && table.ops[row].endsWith("_grad"));
      const outcome = number ? "declared" : "undeclared";
      return number || !silent ? [{ dtype: "", outcome, label: outcome }] : [];
    }
    const found = [];
    table.entries[number].forEach((index, place) => {
      const dtype = OPERATORS.dtypes[place];
      if (!index || (only && only !== dtype)) return;
      const [outcome, calls, onCpu, detail, by, remedy] = table.cases[index];
      found.push({ dtype, outcome, label: labelOf(table, table.cases[index]), calls, onCpu, by, detail: table.details[detail], remedy });
    });
    return found;
  };

  const worst = (found) => found.toSorted((a, b) => WORST_FIRST.indexOf(a.label) - WORST_FIRST.indexOf(b.label))[0];
  const knows = (table, column, row, dtype) => results(table, column, row, dtype).some((r) => r.outcome !== "undeclared");

  const chipsOf = (text) => {
    const bare = (name) => name.toLowerCase().replace(/^(ascend|atlas)|\s/g, "");
    const family = (name) => Object.entries(OPERATORS.products).find(([product]) => bare(product) === bare(name))?.[1];
    return items(text).map((name) => family(name) || bare(name));
  };

  const releasesOf = (table, text) => {
    const names = items(text);
    return table.releases.filter((r) => ["all", r.id, r.cann].some((name) => names.includes(name.toLowerCase())));
  };

  const has = (column, releases) => releases.some((release) => column.releases.includes(release.id));
  const series = (c) => JSON.stringify([c.kind, c.apart, c.chip, c.release.package]);

  // The two releases to compare. A missing side is the newest release, or the one before it.
  const compared = (table, state) => {
    if (!state.from && !state.to) return null;
    const to = state.to ? releasesOf(table, state.to)[0] : table.releases[0];
    const from = state.from ? releasesOf(table, state.from)[0] : table.releases[table.releases.indexOf(to) + 1];
    return { from, to };
  };

  // The columns to show. In a comparison, `pairs` has the old and the new columns of each chip.
  const choose = (table, state, hits) => {
    const chips = chipsOf(state.chip);
    const pair = compared(table, state);
    const wanted = (c) => !c.addon || state.cell || hits?.some((row) => knows(table, c, row));
    let columns = table.columns.filter((c) => wanted(c) && (!chips.length || chips.some((chip) => c.chips.includes(chip))));
    let pairs = null;
    if (state.cell) columns = table.columns.filter((column) => column.cells.includes(state.cell));
    else if (pair) {
      const sides = (group) => [pair.from, pair.to].map((release) => group.filter((c) => release && has(c, [release])));
      pairs = groupBy(columns, series).map(sides).filter(([old, fresh]) => old.length && fresh.length);
      columns = [...new Set(pairs.flat(2))];
    } else if (state.cann) {
      const releases = releasesOf(table, state.cann);
      columns = columns.filter((column) => has(column, releases));
    } else {
      const newest = (group) => group.filter((c) => JSON.stringify(c.release) === JSON.stringify(group[0].release));
      // A wheel's list can differ only from the list of another release.
      const every = (group) => state.differs && group[0].kind === "declared" && columns.every((c) => c.kind === "declared");
      columns = groupBy(columns, series).flatMap((group) => (every(group) ? group : newest(group)));
    }
    const shown = columns.slice(0, MOST_COLUMNS);
    const alike = groupBy(shown, (c) => JSON.stringify([c.kind, c.apart, c.kind === "declared" && c.release.package]));
    pairs = pairs && pairs.filter((sides) => sides.flat().every((column) => shown.includes(column)));
    return { columns: shown, total: columns.length, pair: pairs && pair, pairs, alike };
  };

  // The outcomes that some columns have for each dtype. An undecided case says nothing, and a view is as good as a dispatched case.
  const outcomes = (table, columns, row, only) => {
    const found = new Map();
    for (const column of columns) {
      for (const { dtype, outcome } of results(table, column, row, only)) {
        if (outcome !== "undecided") found.set(dtype, (found.get(dtype) || new Set()).add(outcome === "view" ? "dispatched" : outcome));
      }
    }
    return found;
  };

  // In a comparison, the new columns in which an operator has another outcome than before.
  const changed = (table, view, row, only) =>
    (view.pairs || []).flatMap(([old, fresh]) => {
      const [before, after] = [old, fresh].map((columns) => outcomes(table, columns, row, only));
      const text = (set) => [...set].sort().join();
      return [...after].some(([dtype, now]) => before.has(dtype) && text(before.get(dtype)) !== text(now)) ? fresh : [];
    });

  const differs = (table, view, row, only) =>
    view.pairs
      ? changed(table, view, row, only).length > 0
      : view.alike.some((group) => [...outcomes(table, group, row, only).values()].some((set) => set.size > 1));

  const changedInRun = (table, view, row, only) => changed(table, view, row, only).some((c) => c.kind !== "declared");

  return { groupBy, labelOf, results, worst, knows, chipsOf, releasesOf, compared, choose, changed, changedInRun, differs };
})();
