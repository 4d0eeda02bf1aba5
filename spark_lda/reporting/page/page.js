"use strict";
const data = JSON.parse(document.getElementById("data").textContent);

// A string becomes a text node, so nothing of the user's is ever parsed as HTML.
function make(tag, kind, ...children) {
  const element = document.createElement(tag);
  element.className = kind;
  element.append(...children);
  return element;
}

function share(value, whole = 1) {
  const element = make("span", "share", (100 * value).toFixed(whole < 1 ? 1 : 0) + "%");
  element.style.setProperty("--filled", (100 * value) / whole + "%");
  return element;
}

function heading(name, count, unit) {
  return make("h3", "", name, " ", make("small", "", `${count.toLocaleString("en")} ${unit}`));
}

// Shows a page of the items at a time. `names` gives the strings by which an item is found.
function searched(id, page, names, render) {
  const section = document.getElementById(id);
  if (!section) return;
  const [input, items, status, more] = ["input", ".items", ".status", "button"].map((part) =>
    section.querySelector(part),
  );
  let shown = page;
  function show() {
    const wanted = input.value.trim().normalize().toLowerCase();
    const whole = [], partial = [];
    for (const item of data[id]) {
      const own = names(item).map((name) => name.toLowerCase());
      if (own.includes(wanted)) whole.push(item);
      else if (own.some((name) => name.includes(wanted))) partial.push(item);
    }
    const found = whole.concat(partial);
    items.replaceChildren(...found.slice(0, shown).map(render));
    more.hidden = found.length <= shown;
    status.textContent = more.hidden ? "" : `${shown} of ${found.length.toLocaleString("en")}.`;
    if (!found.length) status.textContent = "Nothing on this page matches.";
  }
  input.oninput = () => { shown = page; show(); };
  more.onclick = () => { shown += 4 * page; show(); };
  // A link such as report.html#words=bank opens with that search.
  input.value = new URLSearchParams(location.hash.slice(1)).get(id) ?? "";
  show();
}

const topics = new Map((data.topics ?? []).map((topic) => [topic.topic, topic]));
const largest = [...topics.values()].reduce((most, topic) => Math.max(most, topic.weight), 0);

searched("topics", 30, (topic) => [String(topic.topic), ...topic.top_terms], (topic) => {
  const terms = make("td", "");
  if (topic.name) terms.append(make("div", "", make("strong", "", topic.name)));
  for (const flag of ["background", "junk"]) {
    if (topic.flags?.includes(flag)) terms.append(make("span", "flag", flag));
  }
  if (topic.is_empty) terms.append(make("span", "flag", "empty"));
  if (topic.duplicate_of !== null) terms.append(make("span", "flag", `like ${topic.duplicate_of}`));
  topic.top_terms.slice(0, 12).forEach((term, rank) => {
    terms.append(rank ? ", " : "", term);
    const context = topic.top_contexts?.[rank];
    if (context?.length) terms.append(make("small", "", ` (${context.join(", ")})`));
  });
  const scores = [topic.npmi, topic.umass, topic.exclusivity];
  return make("tr", "",
    make("td", "number", String(topic.topic)),
    make("td", "", share(topic.weight, Math.min(0.999, largest))),
    terms,
    ...scores.map((score) => make("td", "number", score?.toFixed(2) ?? "")),
    make("td", "quiet", topic.typical_documents.slice(0, 3).join(", ")),
  );
});

searched("relations", 6, ([name]) => [name], ([name, count, ...cells]) => {
  const classes = [];
  for (let i = 0; i < cells.length; i += 2) classes.push([cells[i], cells[i + 1] / 1000]);
  const shown = classes.sort((a, b) => b[1] - a[1]).filter(([, chance]) => chance >= 0.01);
  const rows = shown.map(([topic, chance]) => {
    const terms = topics.get(topic)?.typical_terms.slice(0, 4).join(", ") ?? "";
    const label = make("span", "", terms, " ", make("small", "", `class ${topic}`));
    return make("div", "row", share(chance), label);
  });
  const other = Math.max(0, shown.reduce((left, [, chance]) => left - chance, 1));
  rows.push(make("div", "row", share(other), make("span", "quiet", "something else")));
  return make("div", "card", heading(name, count, "observations"), ...rows);
});

searched("words", 4, ([word]) => [word], ([word, senses]) => {
  const uses = senses.reduce((sum, [count]) => sum + count, 0);
  const rows = senses.map(([count, words, examples], sense) => {
    const quotes = examples.map((example) => make("q", "", example));
    const name = make("b", "", word + "#" + sense);
    return make("div", "row", share(count / uses), make("div", "", name, " ", words.join(", "), ...quotes));
  });
  return make("div", "card", heading(word, uses, "uses"), ...rows);
});
