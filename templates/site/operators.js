// The operator page's controls. Their state is in the form's fields, and so in the URL.
"use strict";

(() => {
  const { make } = page;
  const model = operatorModel;
  const words = operatorWords;
  const { say } = words;
  const { tables, products, dtypes } = OPERATORS;
  const byId = (id) => document.getElementById(id);
  const form = byId("filters");
  const NO_COMPARISON = { from: "", to: "", cell: "" };
  let state = null;
  let opened = new Set();

  const set = (values) => {
    for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
    form.elements.q.dispatchEvent(new Event("change", { bubbles: true }));
  };

  const button = (text, value, pressed, values, title = "") => {
    const node = make("button", { type: "button", value, title, onclick: () => set(values) }, text);
    node.setAttribute("aria-pressed", pressed);
    return node;
  };

  // Replaces a group of buttons, and keeps the keyboard's focus on the same one.
  const fill = (id, nodes) => {
    const focused = byId(id).contains(document.activeElement) ? document.activeElement.value : null;
    byId(id).replaceChildren(...nodes);
    nodes.find((node) => node.value === focused)?.focus();
  };

  const fillSelect = (select, name, options, value) => {
    select.replaceChildren(...options.map(([text, key]) => new Option(text, key)));
    select.value = value;
    select.setAttribute("aria-label", name);
  };

  const toggled = (chosen, item) => (chosen.includes(item) ? chosen.filter((one) => one !== item) : [...chosen, item]).join();
  const shortName = (release) => (release.id === release.cann ? `CANN ${release.cann}` : words.releaseName(release));

  const atlas = make("select", { id: "atlas" });
  const onChoice = (select, values) => (select.oninput = select.onchange = () => select.value && set(values()));
  onChoice(atlas, () => ({ chip: products[atlas.value], cell: "" }));
  for (const side of ["from", "to"]) {
    byId(`${side}-release`).oninput = byId(`${side}-release`).onchange = ({ target: { value } }) =>
      set(value ? { [side]: value, cann: "", cell: "" } : NO_COMPARISON);
  }

  const drawChips = (table) => {
    const chosen = model.chipsOf(state.chip);
    const names = (chip) => Object.keys(products).filter((name) => products[name] === chip);
    const chips = [...new Set([...table.chips, ...chosen])].map((chip) =>
      button(chip.toUpperCase(), chip, chosen.includes(chip), { chip: toggled(chosen, chip), cell: "" }, words.list(names(chip))),
    );
    const options = Object.keys(products).sort().map((name) => [`${name} (${products[name].toUpperCase()})`, name]);
    fillSelect(atlas, say("atlas"), [[say("atlas"), ""], ...options], products[atlas.value] === state.chip ? atlas.value : "");
    fill("chips", [button(say("all"), "", !chosen.length, { chip: "", cell: "" }), ...chips, atlas]);
  };

  const drawReleases = (table) => {
    const pair = model.compared(table, state);
    const all = state.cann === "all";
    const chosen = all || pair ? [] : model.releasesOf(table, state.cann).map((release) => release.id);
    const choice = (text, value, pressed, cann, title) => button(text, value, pressed, { ...NO_COMPARISON, cann }, title);
    const label = (r) => (r.id === r.cann ? make("span", {}, make("span", { className: "op-wide" }, "CANN "), r.cann) : shortName(r));
    fill("releases", [
      choice(say("newest"), "", !state.cann && !pair && !state.cell, ""),
      choice(say("all"), "all", all, "all"),
      ...table.releases.map((r) => choice(label(r), r.id, chosen.includes(r.id), toggled(chosen, r.id), words.releaseName(r))),
    ]);
    const options = table.releases.map((release) => [shortName(release), release.id]);
    for (const side of ["from", "to"]) fillSelect(byId(`${side}-release`), say(side), [[say(side), ""], ...options], pair?.[side]?.id || "");
  };

  const drawControls = (table) => {
    const change = ({ framework }) => ({ ...NO_COMPARISON, framework, cann: "" });
    fill("frameworks", tables.map((one) => button(words.frameworkName(one), one.framework, one === table, change(one))));
    drawChips(table);
    drawReleases(table);
    const names = [...new Set([...dtypes, state.dtype])].filter(Boolean).map((name) => [name, name]);
    fillSelect(form.elements.dtype, say("dtypes"), [[say("dtypes"), ""], ...names], state.dtype);
    form.elements.q.placeholder = say("search");
    byId("operators").setAttribute("aria-label", say("table"));
  };

  const note = (...parts) => make("p", { className: "op-note" }, ...parts);

  const notes = (table, view, found) => {
    const elsewhere = tables.filter((one) => one !== table && !found.rows.length && operatorSearch(one, state.q).rows.length);
    const offer = (one) => button(say("elsewhere", { name: words.frameworkName(one) }), "", false, { ...NO_COMPARISON, framework: one.framework, cann: "" });
    return [
      state.cell && note(say("cell", { id: state.cell }), " ", button(say("every-cell"), "", false, { cell: "" })),
      !view.columns.length && note(say("no-columns")),
      view.columns.length && table.columns.every((c) => c.apart) && note(say("no-ascend", { name: words.frameworkName(table) })),
      view.total > view.columns.length && note(say("too-many", { shown: view.columns.length, total: view.total })),
      found.missing.length && note(say("missing", { terms: words.list(found.missing) }), " ", ...elsewhere.map(offer)),
    ].filter(Boolean);
  };

  const chooseTable = () =>
    tables.find((table) => table.columns.some((column) => column.cells.includes(state.cell))) ||
    tables.find((table) => [table.framework, words.frameworkName(table)].some((name) => name.toLowerCase() === state.framework.toLowerCase())) ||
    (state.framework ? { ...tables[0], framework: state.framework, columns: [], chips: [], releases: [] } : tables[0]);

  const draw = (isNew) => {
    const table = chooseTable();
    const { dtype } = state;
    const found = operatorSearch(table, state.q);
    const searching = found.terms.length > 0;
    const view = model.choose(table, state, searching ? found.rows : null);
    const wanted = (row) => {
      if (state.differs || (view.pair && !searching)) return model.differs(table, view, row, dtype);
      return searching || view.columns.some((column) => model.knows(table, column, row, dtype));
    };
    const rows = view.columns.length ? found.rows.filter(wanted) : [];
    if (view.pair && !searching) {
      const ran = new Set(rows.filter((row) => model.changedInRun(table, view, row, dtype)));
      rows.sort((a, b) => ran.has(b) - ran.has(a));
    }
    const changes = view.pair ? rows.filter((row) => model.differs(table, view, row, dtype)) : [];
    if (isNew) opened = new Set(found.asked === undefined ? [] : [found.asked]);
    const answers = [
      ...(found.asked === undefined ? [] : words.answer(table, view, found.asked, dtype)),
      view.pair && view.columns.length && words.comparison(table, view, changes, dtype),
    ];
    drawControls(table);
    byId("answer").replaceChildren(...notes(table, view, found), ...(view.columns.length ? answers.filter(Boolean) : []));
    const count = make("b", { id: "count" }, say("count", { count: rows.length }));
    byId("op-legend").replaceChildren(...(view.columns.length ? [count, ...words.legend(view)] : []));
    byId("op-signs").replaceChildren(...(rows.length ? words.signs(table, view).map(({ mark }) => mark) : []));
    byId("op-meanings").replaceChildren(...(rows.length ? words.meanings(table, view) : []));
    drawOperators({ table, view, rows, dtype, opened });
  };

  if (!tables.length) {
    form.hidden = true;
    byId("answer").append(note(page.said("op.empty")));
    return;
  }
  form.elements.dtype.append(...["", ...dtypes].map((name) => new Option(name, name)));
  page.filter((values) => {
    if (JSON.stringify(values) === JSON.stringify(state)) return; // Leaving a field fires `change`.
    state = values;
    draw(true);
  });
  document.addEventListener("languagechange", () => draw(false));
})();
