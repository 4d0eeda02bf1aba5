// The small parts that every view is made of.

const byId = (id) => document.getElementById(id);
const counted = (number) => number.toLocaleString("en");
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const several = (number, plural) => `${counted(number)} ${number === 1 ? plural.replace(/(?<=ss)es$|s$/, "") : plural}`;

function percent(value) {
  if (value > 0 && value < 1e-4) return "<0.01%";
  return (100 * value).toFixed(value >= 0.0995 || !value ? 0 : value >= 0.001 ? 1 : 2) + "%";
}

// A string becomes a text node, so nothing of the user's is ever parsed as HTML.
function make(tag, kind, ...children) {
  const element = document.createElement(tag);
  if (kind) element.className = kind;
  element.append(...children.filter(Boolean));
  return element;
}

const small = (...children) => make("small", "", ...children);
const quiet = (...children) => make("p", "quiet", ...children);
const joined = (items, between) => items.flatMap((item, n) => (n ? [between, item] : [item]));

function link(values, ...children) {
  return Object.assign(make("a", "", ...children), { href: address(values) });
}

const addressOf = (node) => ({ [isTopic(node) ? "topic" : "theme"]: node.node });
const nodeLink = (node, text = node.name) => link(addressOf(node), text);

// A titled part of a panel, or nothing if it would be empty.
function part(kind, title, hint, ...children) {
  return children.some(Boolean) && make("section", kind, make("h3", "", title, " ", small(hint)), ...children);
}

// A figure on a bar that is `filled` from 0 to 1.
function gauge(text, filled) {
  const element = make("span", "gauge", text);
  element.style.setProperty("--filled", 100 * filled + "%");
  return element;
}

function flags(topic) {
  return topic.flags.map((flag) => Object.assign(make("span", "flag", flag), { title: data.meanings[flag] }));
}

// The first few items, and a button for more. The address keeps how many, under `key`.
function paged(key, kind, items, first, render) {
  if (!items.length) return null;
  const list = make("div", kind), button = make("button", "more");
  function extend(count) {
    list.append(...items.slice(list.children.length, count).map(render));
    const left = items.length - list.children.length;
    Object.assign(button, { hidden: !left, textContent: `Show more (${counted(left)} left)` });
  }
  button.onclick = () => {
    const shown = list.children.length;
    extend(shown + Math.max(20, shown));
    note({ [key]: list.children.length });
    Object.assign(list.children[shown], { tabIndex: -1 }).focus({ preventScroll: true });
  };
  extend(Math.max(first, Math.floor(state()[key]) || 0));
  return make("div", "", list, button);
}

// Every second part is marked.
function marked(parts) {
  const element = make("p", "", ...parts.map((text, n) => (n % 2 ? make("mark", "", text) : text)));
  return Object.assign(element, { dir: "auto" });
}

// A passage, under its document's title, id and kept columns.
function quote([id, values, parts]) {
  const columns = values.map((value, n) => [data.kept[n], value]).filter(([, value]) => value);
  const title = columns.find(([name]) => /^(title|headline|subject)$/i.test(name));
  const source = [...columns.filter((column) => column !== title), ...(id === null ? [] : [["id", id]])];
  return make("blockquote", "",
    title && make("cite", "", title[1]),
    small(source.map((column) => column.join(": ")).join(" · ")),
    marked(parts));
}
