// The first screen: what `cann-matrix advise` answers to the reader's choices.
"use strict";

const ANSWERS = {}; // Each script in answers/ adds its chip, architecture and Python.

(() => {
  const { make, said, both } = page;
  const form = document.getElementById("filters");
  const choices = (name) => [...form.elements[name].options].map((option) => option.dataset.family || option.value).filter(Boolean);
  const known = Object.fromEntries(["chip", "framework", "cann", "driver", "python", "arch"].map((name) => [name, choices(name)]));
  const MOST_OTHERS = 6;
  const SERVER = "vllm-ascend";
  const ANY_MODEL = "THE_READERS_MODEL";
  const HUB_NAME = /^\w[\w.-]*(\/\w[\w.-]*)?$/; // Such a name needs no quotes in a command.

  // The reverse of `_encode` in answers.py.
  const decode = ({ values, offers, refusals, routes, drivers }) => {
    const scope = ([framework, cann, forAnyCann, forItsCann]) => ({ framework, cann, forAnyCann, forItsCann });
    const at = (place) => values[place];
    const text = (places) => places.map(at).join("\n");
    const sentence = (languages) => languages.map((pieces) => pieces.map(at).join(""));
    const stepsOf = (steps) => steps.map(([summary, lines]) => [sentence(at(summary)), text(at(lines))]);
    const serving = ([model, memory, verdict, cell, ...places]) => {
      const [notes, script, steps, fitSteps] = places.map(at);
      return { model, memory, verdict, cell, notes: notes.map(at).map(sentence), script: text(script), steps: stepsOf(steps), fitSteps: stepsOf(fitSteps) };
    };
    return {
      offers: offers.map((row) => {
        const [tier, mustBeNamed, ...places] = row.slice(4);
        const [[target, plugin, pairing, source], ownPython, [status, cell], packages, evidence, driver, script, steps, servings] = places.map(at);
        return {
          ...{ ...scope(row), tier, mustBeNamed, target, plugin, pairing, source, ownPython, status, cell, packages },
          driver: sentence(driver),
          driverRule: drivers[scope(row).cann],
          evidence: evidence.map(at).map(sentence),
          script: text(script),
          steps: stepsOf(steps),
          servings: servings.map(serving),
        };
      }),
      refusals: refusals.map((row) => ({ ...scope(row), target: row[4], reason: sentence(at(row[5])), source: at(row[6]), cell: row[7] })),
      routes: routes.map(([framework, summary, source, steps]) => ({ framework, summary: sentence(at(summary)), source: at(source), steps: stepsOf(at(steps)) })),
    };
  };

  // A script, since a page that was opened from a file may not fetch.
  const loaded = new Map();
  const load = (name) => {
    if (!loaded.has(name)) {
      const script = document.head.appendChild(make("script", { src: `answers/${name}.js` }));
      const done = new Promise((onload, onerror) => Object.assign(script, { onload, onerror }));
      loaded.set(name, done.then(() => decode(ANSWERS[name])));
    }
    return loaded.get(name);
  };

  const isOld = (offer, driver) => Boolean(offer.driverRule?.old.includes(driver));
  const aboutDriver = (offer, driver) => {
    const rule = offer.driverRule;
    const sentence = driver && (rule?.whenExactly?.[driver] ?? rule?.[isOld(offer, driver) ? "whenOld" : "whenNew"]);
    return sentence ? sentence.map((text) => text.replaceAll("{driver}", driver)) : offer.driver;
  };
  const unique = (items, key) => [...new Map(items.map((item) => [key(item), item])).values()];

  // The answers for a model, one for each size of card. The usual card comes first.
  const servingsOf = (offer, model) => {
    const stored = offer.servings.filter((serving) => serving.model.toLowerCase() === model.toLowerCase());
    const fill = (value) => (Array.isArray(value) ? value.map(fill) : (value?.replaceAll(ANY_MODEL, model) ?? value));
    const filled = (serving) => Object.fromEntries(Object.entries(serving).map(([key, value]) => [key, fill(value)]));
    return stored.length || !HUB_NAME.test(model) ? stored : offer.servings.slice(-1).map(filled);
  };
  const servingOf = (offer, { model, memory }) => {
    const servings = model ? servingsOf(offer, model) : [];
    return servings.find((serving) => serving.memory === memory) || servings[0];
  };

  const advise = (data, { cann, driver, framework, model, memory }) => {
    const fits = (offer) => ({ fits: 2, near: 2, "too-large": 1 })[servingOf(offer, { model, memory })?.verdict] ?? 0;
    const applies = (entry) =>
      (cann ? entry.forItsCann && entry.cann === cann : entry.forAnyCann) &&
      (framework ? entry.framework === framework : !entry.mustBeNamed);
    const all = data.offers.filter(applies);
    const isLeftOut = (offer) => isOld(offer, driver) && offer.driverRule.certain;
    const offered = new Set(all.map((offer) => offer.target));
    const refusals = data.refusals.filter((refusal) => applies(refusal) && (refusal.cell || !offered.has(refusal.target)));
    return {
      offers: all.filter((offer) => !isLeftOut(offer)).sort((a, b) => fits(b) - fits(a) || a.tier - b.tier || isOld(a, driver) - isOld(b, driver)),
      leftOut: unique(all.filter(isLeftOut), (offer) => offer.cann),
      refusals: unique(refusals, (refusal) => [refusal.target, refusal.reason, refusal.cell].join()),
    };
  };

  const nameOf = (framework) => (`framework.${framework}` in WORDS ? said(`framework.${framework}`) : framework);
  const releaseOf = (offer) => `${offer.target} ${offer.plugin}`.trim();
  const tag = (name) => said(name, `tag ${name}`);
  const button = (className, values, ...children) => make("button", { type: "button", className, onclick: () => page.choose(values) }, ...children);
  // What the chosen product changes: its architecture, and some of Docker's arguments.
  const machine = () => JSON.parse(form.elements.chip.selectedOptions[0]?.dataset.machine || "{}");
  const aboutMachine = () => (machine().note ? make("p", { className: "refusal" }, both(machine().note)) : "");
  const command = (usual) => {
    const [ofChip, ofProduct] = machine().arguments || ["", ""];
    const text = usual.replace(ofChip, () => ofProduct);
    const copy = make("button", { type: "button" }, said("copy"));
    copy.dataset.copy = "";
    return make("div", { className: "command" }, make("pre", { tabIndex: 0 }, text), copy);
  };
  const source = (text) => {
    const parts = text.split(/(https?:\/\/[^\s,;)]+)/).map((part, n) => (n % 2 ? make("a", { href: part, rel: "noopener" }, part) : part));
    return text ? make("p", { className: "source" }, said("source"), said("colon"), ...parts) : "";
  };

  const tabs = (data, question, active) =>
    make(
      "div",
      { className: "tabs" },
      ...known.framework.map((framework) => {
        const [best] = advise(data, { ...question, framework }).offers;
        const isDocumented = best && !best.mustBeNamed;
        const otherwise = data.routes.some((route) => route.framework === framework) ? "answer.by-conversion" : "not-offered";
        const note = make("small", {}, isDocumented ? `${best.plugin || best.target} · CANN ${best.cann}` : said(best ? "unknown" : otherwise));
        const tab = button(isDocumented ? "" : "none", framework === SERVER ? { framework } : { framework, model: "" }, make("b", {}, nameOf(framework)), note);
        tab.ariaPressed = framework === active;
        return tab;
      }),
    );

  const stepsAs = (steps, open) => steps.map(([sentence, lines]) => make("details", { open }, make("summary", {}, both(sentence)), command(lines)));

  const aboutModel = (offer, question, serving) => {
    if (!serving) return question.model ? [make("p", { className: "refusal" }, make("b", {}, question.model), said("colon"), said("models.bad-name"))] : [];
    const sizes = servingsOf(offer, question.model).map(({ memory }) =>
      Object.assign(button("other", { release: question.release, memory }, memory), { ariaPressed: memory === serving.memory }),
    );
    const link = serving.cell ? make("a", { href: `cells/${serving.cell}.html#models` }, said("answer.evidence")) : "";
    return [
      make("h3", {}, `${serving.model} `, tag(serving.verdict), " ", serving.cell ? said("claim.trace", "source") : ""),
      make("div", { className: "others" }, said("models.card", "soft"), ...sizes, link),
      make("ul", { id: "serving", className: "why" }, ...serving.notes.map((text) => make("li", {}, both(text)))),
      ...stepsAs(serving.fitSteps, true),
    ];
  };

  const card = (offer, question, isBest) => {
    const versions = [["CANN", offer.cann], ...(offer.ownPython ? [["Python", offer.ownPython]] : []), ...offer.packages];
    const driver = make("li", { className: isOld(offer, question.driver) ? "warning" : "" }, both(aboutDriver(offer, question.driver)));
    const operators = `operators.html?chip=${question.chip}&framework=${offer.framework === "paddle" ? "paddle" : "torch"}`;
    const links = offer.cell ? [make("a", { href: `cells/${offer.cell}.html` }, said("answer.evidence"))] : [];
    if (["traced", "verified", "degraded"].includes(offer.status) && offer.framework !== SERVER) links.push(make("a", { href: operators }, said("explore")));
    const facts = make(
      "div",
      {},
      make("p", { className: "eyebrow" }, said(isBest ? "answer.best" : "answer.chosen"), ` · ${question.chip.toUpperCase()} · ${question.arch}`),
      make("h2", {}, `${releaseOf(offer)} + CANN ${offer.cann}`),
      make("p", {}, said(`pairing.${offer.pairing}`, `tag ${offer.pairing}`), " ", offer.status ? tag(offer.status) : ""),
      make("ul", { className: "versions" }, ...versions.map(([name, version]) => make("li", {}, `${name} `, make("b", {}, version)))),
      make("h3", {}, said("answer.why")),
      make("ul", { className: "why" }, ...offer.evidence.map((text) => make("li", {}, both(text))), driver),
      source(offer.source),
      make("p", { className: "links" }, ...links),
    );
    const isOptional = !offer.ownPython; // Upstream's image holds everything.
    const serving = servingOf(offer, question);
    const { script, steps } = serving || offer;
    const paste = [make("h3", {}, said("answer.paste")), aboutMachine(), command(script), ...stepsAs(steps, !isOptional), make("p", { className: "source" }, said("answer.untried"))];
    const recipe = make("div", { id: "recipe" }, ...aboutModel(offer, question, serving), ...(script ? paste : []));
    return make("article", { className: "answer" }, facts, recipe);
  };

  const others = (offers) => {
    const buttons = offers.map((offer) => button("other", { release: `${offer.plugin}@${offer.cann}` }, `${offer.plugin || offer.target} `, make("small", {}, `CANN ${offer.cann}`)));
    const rest = buttons.splice(MOST_OTHERS);
    const more = make("button", { type: "button", className: "other", onclick: () => more.replaceWith(...rest) }, `+${rest.length}`);
    return buttons.length ? make("div", { className: "others" }, said("answer.others", "soft"), ...buttons, rest.length ? more : "") : "";
  };

  const refusal = ({ framework, target, reason, source: text, cell }) => {
    const link = cell ? make("a", { href: `cells/${cell}.html` }, cell) : source(text);
    const name = make("b", {}, nameOf(framework), ` (${target})`);
    return make("div", { className: "refusal" }, make("p", {}, name, " ", said(cell ? "answer.failed" : "answer.unsupported"), " ", both(reason)), link);
  };

  const routeCard = ({ summary, source: text, steps }) => {
    const items = steps.map(([sentence, lines]) => make("li", {}, make("p", {}, both(sentence)), command(lines)));
    return make("article", { id: "route", className: "answer none" }, make("h2", {}, said("answer.route")), make("p", {}, both(summary)), aboutMachine(), make("ol", {}, ...items), source(text));
  };

  const answer = (data, question) => {
    const { offers, leftOut, refusals } = advise(data, question);
    const [plugin, cann = question.cann] = question.release.split("@");
    const chosen = offers.find((offer) => question.release && offer.plugin === plugin && offer.cann === cann) || offers[0];
    const framework = question.framework || chosen?.framework;
    const reasons = [
      ...refusals.filter((entry) => !chosen || entry.framework === framework).map(refusal),
      ...leftOut.map((offer) => make("p", { className: "refusal" }, make("b", {}, said("answer.left-out")), " ", both(aboutDriver(offer, question.driver)))),
    ];
    const top = tabs(data, question, framework);
    const routes = data.routes.filter((route) => [route.framework, ""].includes(question.framework));
    if (!chosen && question.framework && routes.length) return [top, ...routes.map(routeCard), ...reasons];
    if (!chosen) {
      const heading = make("h2", {}, said(question.framework ? "answer.none.framework" : "answer.none"));
      return [top, make("article", { className: "answer none" }, heading, ...(reasons.length ? reasons : [make("p", {}, said("answer.undocumented"))])), ...routes.map(routeCard)];
    }
    const isMissing = plugin && chosen.plugin !== plugin;
    const note = isMissing ? make("p", { className: "refusal" }, make("b", {}, plugin), " ", said("answer.not-advised")) : "";
    const rest = offers.filter((offer) => offer !== chosen && offer.framework === framework);
    return [top, note, card(chosen, question, chosen === offers[0]), others(rest), ...reasons];
  };

  let latest;
  const show = async (values) => {
    const mayServe = [SERVER, ""].includes(values.framework);
    const model = mayServe ? values.model.trim() : "";
    const question = (latest = { ...values, model, framework: model ? SERVER : values.framework, arch: values.arch || machine().arch || known.arch[0] });
    const field = document.getElementById("model");
    field.hidden = question.framework !== SERVER && !field.contains(document.activeElement);
    for (const link of document.querySelectorAll(".questions a")) {
      const [file, query] = link.getAttribute("href").split("?");
      const kept = new URLSearchParams(query);
      values.chip ? kept.set("chip", values.chip) : kept.delete("chip");
      link.href = kept.size ? `${file}?${kept}` : file;
    }
    const place = document.getElementById("answer");
    document.getElementById("chips").hidden = Boolean(values.chip);
    const unknown = Object.keys(known).filter((name) => values[name] && !known[name].includes(values[name]));
    let parts = unknown.map((name) => make("p", { className: "apart" }, said(name), " ", make("b", {}, values[name]), said("colon"), said("answer.unknown")));
    if (values.chip && !unknown.length) {
      parts = await load(`${question.chip}-${question.arch}-${question.python || "any"}`).then(
        (data) => answer(data, question),
        () => [make("p", { className: "apart" }, said("answer.not-loaded"))],
      );
    }
    if (latest === question) place.replaceChildren(...parts);
  };

  // A link may name one release of a driver, where the list has its series.
  const driver = (page.query.get("driver") || "").toUpperCase();
  const series = known.driver.find((choice) => `${driver}.`.startsWith(`${choice}.`));
  if (series) page.query.set("driver", series);
  document.getElementById("chips").addEventListener("click", (event) => {
    const link = event.target.closest("[data-chip]");
    if (!link) return;
    event.preventDefault();
    page.choose({ chip: link.dataset.chip });
  });
  page.filter(show);
})();
