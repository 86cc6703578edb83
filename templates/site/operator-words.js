// The sentences of the operator page: the names of columns, the answer, and the legend.
"use strict";

const operatorWords = (() => {
  const { make } = page;
  const { groupBy, labelOf, results, changedInRun } = operatorModel;
  const FRAMEWORKS = new Map([["torch", "PyTorch"], ["paddle", "Paddle"], ["mindspore", "MindSpore"]]);
  const MOST_LINES = 8;
  const FAULTS = ["fallback", "rejected", "unsupported"];

  const say = (key, values = {}) => page.word(`op.${key}`).replace(/\{(\w+)\}/g, (_, name) => values[name]);
  const known = (key, otherwise) => (Object.hasOwn(WORDS, `op.${key}`) ? say(key) : otherwise);
  const list = (items) => [...new Set(items)].join(say("comma"));
  const outcomeName = (outcome) => known(`is.${outcome}`, outcome);
  const outcomeClass = (outcome) => (outcome === "partly-rejected" ? "rejected op-partly" : outcome.replace(/\W/g, ""));
  const frameworkName = (table) => FRAMEWORKS.get(table.framework) || table.framework;
  const plugin = (release) => `${release.package} ${release.version}`.trim();
  const releaseName = (release) => list([release.cann && `CANN ${release.cann}`, plugin(release)].filter(Boolean));

  // What a column is about. Only a real chip's column is headed by the name of the chip.
  const subject = (column) => {
    const chip = column.chip.toUpperCase();
    if (column.apart) return say(`apart.${column.apart}`) + (chip && ` (${chip})`);
    return column.kind === "declared" ? say("wheel") : chip || say("any-chip");
  };

  const kindOf = (column) => (column.apart && column.kind === "measured" ? "apart" : column.kind);

  const rejectedBy = (by) => known(`by.${by}`, "");
  const remarks = (column) => list([column.variant, ...column.notes.map((key) => say(`note.${key}`))].filter(Boolean));

  const verdict = (column, found) => {
    if (!found.length) return say("says.nothing");
    const sentences = groupBy(found, (result) => `${result.label} ${result.by}`).map((same) => {
      const outcome = same[0].label;
      const key = column.apart && outcome === "native" ? "says.native-apart" : `says.${outcome}`;
      const dtypes = list(same.map((result) => result.dtype));
      const by = same[0].by ? say("space") + rejectedBy(same[0].by) : "";
      return dtypes ? say("in-dtypes", { verdict: known(key, outcome).replace(/[.。]$/, ""), dtypes }) + by : say(key);
    });
    return sentences.join(say("space"));
  };

  // What to write in place of a call that falls back or is refused. Code is between backticks.
  const remedies = (table, told) => {
    const faults = told.filter(({ column }) => !column.apart).flatMap(({ column, found }) =>
      found.filter(({ outcome }) => FAULTS.includes(outcome)).map((result) => ({ ...result, column })),
    );
    const groups = groupBy(faults, (fault) => fault.remedy).sort((a, b) => !a[0].remedy - !b[0].remedy);
    const lines = groups.map((same) => {
      const [op, ...texts] = table.remedies[same[0].remedy];
      const text = texts[+document.documentElement.lang.startsWith("zh")] || say("no-remedy");
      const parts = text.split("`").map((part, n) => (n % 2 ? make("code", {}, part) : part));
      const where = [op, list(same.map(({ column }) => subject(column))), list(same.map(({ dtype }) => dtype))];
      return make("li", {}, ...parts, " ", make("small", {}, where.filter(Boolean).join(" · ")));
    });
    return lines.length ? [make("div", { className: "op-remedies" }, make("b", {}, say("remedies")), make("ul", {}, ...lines))] : [];
  };

  // What the shown columns say about one operator. Chips with the same result share a line.
  const answer = (table, view, row, dtype) => {
    const all = view.columns.map((column) => ({ column, found: results(table, column, row, dtype) }));
    const run = all.filter(({ column, found }) => column.kind !== "declared" && found.length);
    const onChips = run.some(({ column }) => !column.apart);
    const told = onChips ? run : all.filter(({ found }) => found.length);
    const key = ({ column: c, found }) => JSON.stringify([c.kind, c.apart, c.release, remarks(c), verdict(c, found)]);
    const groups = groupBy(told, key);
    const lines = groups.slice(0, MOST_LINES).map((group) => {
      const { column, found } = group[0];
      const release = list([releaseName(column.release), remarks(column)].filter(Boolean));
      const grounds = say(`grounds.${kindOf(column)}`, { release });
      const who = make("b", {}, list(group.map((item) => subject(item.column))), page.word("colon"));
      return make("li", {}, who, verdict(column, found), " ", make("small", {}, grounds));
    });
    if (groups.length > MOST_LINES) lines.push(make("li", {}, say("see-table")));
    if (!lines.length) lines.push(make("li", {}, say("says.nothing")));
    return [make("div", { className: "op-answer" }, make("code", {}, table.ops[row]), make("ul", {}, ...lines)), ...remedies(table, told)];
  };

  const comparison = (table, view, rows, dtype) => {
    const { from, to } = view.pair;
    const ran = rows.filter((row) => changedInRun(table, view, row, dtype)).length;
    const names = { from: releaseName(from), to: releaseName(to), ran, declared: rows.length - ran };
    const notes = [
      view.columns.some((column) => column.kind !== "declared") ? "changed.ran" : "changed.not-run",
      names.declared && "changed.declared",
      from.cann !== to.cann && plugin(from) !== plugin(to) && "changed.plugin",
    ];
    const lines = notes.filter(Boolean).map((key) => make("li", {}, say(key, names)));
    return make("div", { className: "op-answer" }, make("b", {}, say("changed", names)), make("ul", {}, ...lines));
  };

  const legend = (view) =>
    [...new Set(view.columns.map(kindOf))].map((kind) =>
      make("span", {}, make("span", { className: `op-mark op-${kind}` }, say(`kind.${kind}`)), " ", say(`legend.${kind}`)),
    );

  // The outcomes that the shown columns can have, with their signs.
  const signs = (table, view) => {
    const declares = view.columns.some((column) => column.kind === "declared");
    const outcomes = [...table.cases.map((one) => labelOf(table, one)), ...(declares ? ["declared", "undeclared"] : [])];
    return [...new Set(outcomes)]
      .filter((outcome) => known(`says.${outcome}`))
      .map((outcome) => ({ outcome, mark: make("span", { className: `op-mark op-key ${outcomeClass(outcome)}` }, outcomeName(outcome)) }));
  };

  const meanings = (table, view) => {
    const item = (mark, text) => make("div", {}, make("dt", {}, mark), make("dd", {}, text));
    const named = signs(table, view).map(({ outcome, mark }) => item(mark, say(outcome === "native" ? "says.native-apart" : `says.${outcome}`)));
    return [...named, item("1/3", say("means.share")), item("·", say("says.nothing"))];
  };

  return { say, list, outcomeName, outcomeClass, frameworkName, plugin, releaseName, subject, kindOf, rejectedBy, remarks, answer, comparison, legend, signs, meanings };
})();
