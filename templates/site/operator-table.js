// Draws the operator table. Rows are added in pieces as the reader scrolls.
"use strict";

const drawOperators = (() => {
  const { make } = page;
  const { groupBy, results, worst, changed } = operatorModel;
  const { say, list, outcomeName, outcomeClass, subject, kindOf, plugin, rejectedBy, remarks } = operatorWords;
  const PIECE = 60;
  const frame = document.getElementById("operators");
  const more = document.getElementById("more");
  new IntersectionObserver((seen) => seen.at(-1).isIntersecting && more.click(), { root: frame, rootMargin: "400px" }).observe(more);

  const breakable = (text, places) => text.split(places).flatMap((part) => [part, make("wbr", {})]);
  const sameGroup = (a, b) => Boolean(b) && subject(a) === subject(b) && a.kind === b.kind;
  const edge = (columns, n) => (sameGroup(columns[n], columns[n - 1]) ? "" : "op-edge");

  const head = (columns) => {
    const groups = [];
    columns.forEach((column, n) => (edge(columns, n) ? groups.push([column]) : groups.at(-1).push(column)));
    const top = groups.map(([column, ...rest]) => {
      const kind = make("small", { className: `op-mark op-${kindOf(column)}` }, say(`kind.${kindOf(column)}`));
      const title = list(Object.keys(OPERATORS.products).filter((name) => !column.apart && OPERATORS.products[name] === column.chip));
      return make("th", { scope: "colgroup", colSpan: rest.length + 1, className: "op-edge", title }, make("b", {}, subject(column)), " ", kind);
    });
    const below = columns.map(({ release, cells }, n) => {
      const wide = (text) => make("span", { className: "op-wide" }, `${text} `);
      const name = release.cann ? [wide("CANN"), release.cann] : [release.package];
      const link = make("a", { className: release.cann ? "op-cann" : "", href: `cells/${cells[0]}.html`, title: cells.slice(0, 12).join("\n") }, ...name);
      const version = make("small", {}, release.cann ? wide(release.package) : "", ...breakable(release.version, /(?<=\.)(?=[a-z])/));
      return make("th", { scope: "col", className: edge(columns, n) }, link, version, make("small", {}, remarks(columns[n])));
    });
    const corner = make("th", { scope: "col", rowSpan: 2, className: "op-name" }, say("operator"));
    return make("thead", {}, make("tr", {}, corner, ...top), make("tr", {}, ...below));
  };

  // The worst outcome, and in how many of the dtypes if not in all.
  const mark = (column, found) => {
    if (!found.length) return make("span", { className: "op-none", title: say("says.nothing") }, "·");
    const { label } = worst(found);
    const count = found.filter((result) => result.label === label).length;
    const title = found.map((result) => `${result.dtype} ${outcomeName(result.label)}`.trim()).join("\n");
    const word = make("span", { className: "op-word" }, outcomeName(label));
    const className = `op-mark op-${kindOf(column)} ${outcomeClass(label)}`;
    return make("span", { className, title }, word, count < found.length ? ` ${count}/${found.length}` : "");
  };

  const line = ({ table, view }, row, dtype, name, skipDeclared) => {
    const marked = changed(table, view, row, dtype);
    const cells = view.columns.map((column, n) => {
      const className = `${edge(view.columns, n)} ${marked.includes(column) ? "op-changed" : ""}`;
      if (skipDeclared && column.kind === "declared") return make("td", { className: edge(view.columns, n) });
      return make("td", { className }, mark(column, results(table, column, row, dtype)));
    });
    return make("tr", {}, make("th", { scope: "row", className: "op-name" }, name), ...cells);
  };

  // What was called, what ran on the CPU, and any error. Each is said once, with where it happened.
  const notes = ({ table, view, dtype }, row) => {
    const zh = document.documentElement.lang.startsWith("zh");
    const facts = view.columns.filter((c) => c.kind !== "declared").flatMap((column) =>
      results(table, column, row, dtype).flatMap((result) =>
        [
          result.calls.length && say("calls", { names: list(result.calls) }),
          result.by && rejectedBy(result.by),
          result.onCpu.length && say("on-cpu", { names: list(result.onCpu) }),
          result.detail[zh ? 1 : 0],
        ].filter(Boolean).map((text) => ({ text, column, dtype: result.dtype })),
      ),
    );
    const several = new Set(view.columns.filter((c) => c.kind !== "declared").map((c) => c.releases[0])).size > 1;
    const place = ({ column: c }) => `${subject(c)} ${several ? c.release.cann || plugin(c.release) : ""}`.trim();
    const items = groupBy(facts, (fact) => fact.text).map((same) => {
      const where = `${list(same.map(place))} · ${list(same.map((fact) => fact.dtype))}`;
      return make("li", {}, same[0].text, " ", make("small", {}, where));
    });
    const cell = make("td", { colSpan: view.columns.length + 1 }, make("ul", {}, ...items));
    return items.length ? [make("tr", { className: "op-notes" }, cell)] : [];
  };

  const operator = (shown, row) => {
    const { table, view, dtype, opened } = shown;
    const present = new Set(view.columns.flatMap((column) => results(table, column, row, dtype).map((r) => r.dtype)));
    const dtypes = OPERATORS.dtypes.filter((name) => present.has(name));
    const parts = breakable(table.ops[row], /(?<=[._])(?=[^_])/);
    const name = make(dtypes.length ? "button" : "span", {}, ...parts);
    const first = line(shown, row, dtype, name);
    const body = make("tbody", {}, first);
    const show = () => {
      name.setAttribute("aria-expanded", opened.has(row));
      const details = opened.has(row) ? [...dtypes.map((one) => line(shown, row, one, one, true)), ...notes(shown, row)] : [];
      while (first.nextSibling) first.nextSibling.remove();
      body.append(...details);
    };
    if (dtypes.length) {
      first.onclick = () => {
        if (!opened.delete(row)) opened.add(row);
        show();
      };
      show();
    }
    return body;
  };

  // `shown` has the table, the view, the rows, the dtype, and the set of rows that are open.
  return (shown) => {
    const grid = frame.querySelector("table");
    frame.hidden = !shown.rows.length;
    grid.replaceChildren(head(shown.view.columns));
    grid.classList.toggle("op-several", shown.view.columns.length > 7);
    grid.classList.toggle("op-many", shown.view.columns.length > 10);
    frame.scrollTop = 0;
    more.onclick = () => {
      const drawn = grid.tBodies.length;
      grid.append(...shown.rows.slice(drawn, drawn + PIECE).map((row) => operator(shown, row)));
      more.hidden = drawn + PIECE >= shown.rows.length;
    };
    more.onclick();
  };
})();
