// The support grid's filters, and the answer once they leave only a few cells.
"use strict";

(() => {
  const { make, said } = page;
  const reasons = JSON.parse(document.getElementById("reasons").textContent);
  const tiles = [...document.querySelectorAll("a.tile")].map((link) => {
    const table = link.closest("table");
    const row = link.closest("tr");
    const column = table.rows[0].cells[link.parentNode.cellIndex];
    const axes = { ...JSON.parse(table.dataset.axes), ...row.dataset };
    Object.assign(axes, { target: table.dataset.target, status: link.classList[1] });
    axes[table.dataset.across] = column.textContent;
    link.title = reasons[link.dataset.r];
    return { link, axes, row, column, holders: [link.closest("[data-grid]"), link.closest("[data-section]")] };
  });

  const answer = ({ link, axes }) => {
    const names = [axes.target, axes.cann && `CANN ${axes.cann}`, axes.arch, axes.chip].filter(Boolean);
    const marks = [...link.querySelectorAll("small")].map((mark) => mark.cloneNode(true));
    return make(
      "a",
      { className: `verdict ${axes.status}`, href: link.getAttribute("href") },
      make("p", {}, said(axes.status, "glyph"), " ", make("b", {}, names.join(" · ")), " ", ...marks),
      make("p", {}, said(`means.${axes.status}`), " ", link.title),
    );
  };

  if (innerWidth < 700) document.querySelector(".legend").open = false;

  page.filter((values) => {
    const wanted = Object.entries(values).filter(([, value]) => value);
    const found = tiles.filter(({ axes }) => wanted.every(([name, value]) => axes[name] === value));
    const shown = new Set(found.flatMap((tile) => [tile.link, tile.row, tile.column, ...tile.holders]));
    for (const tile of tiles) {
      for (const node of [tile.link, tile.row, tile.column, ...tile.holders]) node.hidden = !shown.has(node);
    }
    for (const cell of document.querySelectorAll(".grid td")) {
      cell.hidden = cell.closest("table").rows[0].cells[cell.cellIndex].hidden;
    }
    const few = wanted.length && found.length <= 3 ? found.map(answer) : [];
    const none = found.length ? [] : [make("p", { className: "apart" }, said("nothing"))];
    document.getElementById("answer").replaceChildren(...few, ...none);
  });
})();
