// The operator explorer. Cells that agree on an operator share a row.
"use strict";

(() => {
  const { make, said } = page;
  const { dtypes, outcomes, cells, declaring, declared } = OPERATORS;
  const measured = new Map(Object.entries(OPERATORS.measured));
  const sets = declared.map((wheel) => new Set(wheel.ops));
  const names = [...new Set([...measured.keys(), ...declared.flatMap((wheel) => wheel.ops)])].sort();
  const PAGE = 12;
  let matching = [];
  let current = {};

  // Rows of {cells, letters} for what was measured, and of {cells, declared} for what was only read.
  const rowsOf = (op) => {
    const rows = new Map();
    const add = (cell, what) => {
      if (current.cell && cell.id !== current.cell) return;
      const key = JSON.stringify([cell.target, cell.ascend, what]);
      if (!rows.has(key)) rows.set(key, { ...what, target: cell.target, ascend: cell.ascend, cells: [] });
      rows.get(key).cells.push(cell);
    };
    cells.forEach((cell, number) => {
      const letters = (measured.get(op) || "").substr(number * dtypes.length, dtypes.length);
      if (/[^-]/.test(letters)) add(cell, { letters });
    });
    // "Not declared" means something only among the wheels of a target in which one declares it.
    const targets = new Set(declaring.filter((cell) => sets[cell.wheel].has(op)).map((cell) => cell.target));
    for (const cell of declaring) if (targets.has(cell.target)) add(cell, { declared: sets[cell.wheel].has(op) });
    return [...rows.values()].sort((a, b) => b.ascend - a.ascend);
  };

  const alike = (a, b) => a.ascend === b.ascend && Boolean(a.letters) === Boolean(b.letters);
  const differ = (rows, value) => rows.some((a) => rows.some((b) => alike(a, b) && value(a) !== value(b)));

  const label = (row) => {
    const links = row.cells.map((cell) => make("a", { href: `cells/${cell.id}.html` }, cell.id));
    const wheels = [...new Set(row.cells.map((cell) => declared[cell.wheel]?.name))].filter(Boolean);
    const summary = make("summary", {}, `${wheels.join(", ") || row.target} · ${links.length} `, said("cells"));
    const list = links.length <= 2 && !wheels.length ? links : [make("details", {}, summary, ...links)];
    return make("th", { scope: "row" }, ...list, ...(row.ascend ? [] : [said("others", "note")]));
  };

  const draw = (op) => {
    const rows = rowsOf(op);
    const used = (n) => rows.some((row) => row.letters && row.letters[n] !== "-");
    const columns = [...dtypes.keys()].filter((n) => used(n) && (!current.differs || differ(rows, (row) => row.letters?.[n])));
    const tile = (name) => make("span", { className: `tile ${name}` }, said(name));
    const entries = (row) =>
      row.letters
        ? columns.map((n) => make("td", {}, ...outcomes.filter((name) => OPERATORS.letters[name] === row.letters[n]).map(tile)))
        : [make("td", { colSpan: columns.length || 1 }, tile(row.declared ? "declared" : "undeclared"))];
    const head = make("tr", {}, make("td", {}), ...columns.map((n) => make("th", { scope: "col" }, dtypes[n])));
    const body = rows.map((row) => make("tr", {}, label(row), ...entries(row)));
    const table = make("table", { className: "grid operators" }, make("thead", {}, head), make("tbody", {}, ...body));
    return make("section", { className: "probe" }, make("h3", {}, op), make("div", { className: "scroll" }, table));
  };

  const list = document.getElementById("operators");
  const more = document.getElementById("more");
  more.onclick = () => {
    list.append(...matching.slice(list.children.length, list.children.length + PAGE).map(draw));
    more.hidden = list.children.length >= matching.length;
  };

  document.querySelector("[name=cell]").append(...[...cells, ...declaring].map(({ id }) => new Option(id, id)));
  page.filter((values) => {
    if (JSON.stringify(values) === JSON.stringify(current)) return; // Leaving a field fires `change`.
    current = values;
    const text = values.q.trim().toLowerCase();
    const rank = (op) => (op.toLowerCase() === text ? 0 : 2) + (measured.has(op) ? 0 : 1);
    const wanted = (rows) => rows.length && (!values.differs || differ(rows, (row) => row.letters ?? row.declared));
    matching = names.filter((op) => op.toLowerCase().includes(text) && (!(values.cell || values.differs) || wanted(rowsOf(op))));
    matching.sort((a, b) => rank(a) - rank(b));
    document.getElementById("count").replaceChildren(`${matching.length} `, said("operators.count"));
    list.replaceChildren();
    more.onclick();
  });
})();
