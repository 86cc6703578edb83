// What every page has: language, theme, copy buttons, and filters that live in the URL.
"use strict";

const page = (() => {
  const query = new URLSearchParams(location.search);
  const remembered = (key, value) => {
    try {
      if (value) localStorage.setItem(key, value);
      return localStorage.getItem(key);
    } catch {
      return null; // Storage can be off, most often for a page opened from a file.
    }
  };
  let chinese = (query.get("lang") || remembered("lang") || navigator.language).startsWith("zh");
  const word = (key) => (WORDS[key] ? WORDS[key][chinese ? 1 : 0] : key);

  const saveQuery = () => {
    const text = query.toString();
    history.replaceState(null, "", (text ? `?${text}` : location.pathname) + location.hash);
  };

  const translate = () => {
    document.documentElement.lang = chinese ? "zh-Hans" : "en";
    for (const node of document.querySelectorAll("[data-t]")) node.textContent = word(node.dataset.t);
    document.getElementById("language").textContent = chinese ? "English" : "中文";
  };

  // An element. Strings among the children become text, never markup.
  const make = (tag, properties, ...children) => {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  };

  const said = (key, className = "") => {
    const node = make("span", { className }, word(key));
    node.dataset.t = key;
    return node;
  };

  // Calls `show` with the form's values, now and on each change.
  const filter = (show) => {
    const form = document.getElementById("filters");
    const fields = [...form.elements].filter((field) => field.name);
    for (const field of fields) {
      const value = query.get(field.name) || "";
      if (field.type === "checkbox") field.checked = Boolean(value);
      else if (field.options) {
        // A link may name a value that has no cell. It must then match nothing, not everything.
        const known = [...field.options].find((o) => o.value.toLowerCase() === value.toLowerCase());
        if (!known) field.append(new Option(value, value));
        field.value = known ? known.value : value;
      } else field.value = value;
    }
    const apply = () => {
      const values = Object.fromEntries(new FormData(form));
      for (const { name } of fields) values[name] ? query.set(name, values[name]) : query.delete(name);
      saveQuery();
      show(values);
    };
    form.addEventListener("input", apply);
    form.addEventListener("change", apply);
    form.addEventListener("reset", () => setTimeout(apply));
    form.addEventListener("submit", (event) => event.preventDefault());
    apply();
  };

  const copy = async (button) => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.replaceChildren(said("copied"));
    } catch {
      // The text stays selected, to be copied by hand.
    }
  };

  const setTheme = (theme) => theme && (document.documentElement.style.colorScheme = theme);

  document.addEventListener("click", ({ target }) => {
    const link = target.closest("a[href*='.html']");
    if (link && query.has("lang") && link.origin === location.origin) {
      const address = new URL(link.href);
      address.searchParams.set("lang", query.get("lang"));
      link.href = address;
    } else if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
    else if (target.closest("#language")) {
      chinese = !chinese;
      query.set("lang", chinese ? "zh" : "en");
      remembered("lang", query.get("lang"));
      saveQuery();
      translate();
    } else if (target.closest("#theme")) {
      const now = document.documentElement.style.colorScheme;
      const dark = now ? now === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
      setTheme(dark ? "light" : "dark");
      remembered("theme", dark ? "light" : "dark");
    }
  });

  setTheme(remembered("theme"));
  for (const node of document.querySelectorAll("[data-needs-script]")) node.hidden = false;
  const linked = document.getElementById(location.hash.slice(1));
  if (linked && linked.tagName === "DETAILS") linked.open = true;
  translate();
  return { make, said, filter };
})();
