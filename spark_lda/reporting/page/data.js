// What the page was given, and what this kind of model calls its parts.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const called = data.relations
  ? { topic: "class", topics: "classes", term: "argument", tokens: "observations", documents: "relations" }
  : { topic: "topic", topics: "topics", term: "term", tokens: "tokens", documents: "documents" };

// The tree. Its leaves are the topics, and every other node is a theme.
const topics = new Map((data.topics ?? []).map((topic) => [topic.node, topic]));
const nodes = new Map(topics);
for (const topic of topics.values()) topic.children = [];
for (const [number, parent, name, weight] of data.nodes ?? []) {
  if (!nodes.has(number)) nodes.set(number, { node: number, name, weight, children: [] });
  const node = nodes.get(number);
  node.parent = nodes.get(parent);
  node.parent?.children.push(node);
}
const root = nodes.get(data.nodes?.[0]?.[0]) ?? { children: [...topics.values()] };

const isTopic = (node) => node.node < data.totals.topics;

// From the root down to the node itself.
function pathTo(node) {
  return node ? [...pathTo(node.parent), node] : [];
}

// Those on the page, largest first.
function topicsUnder(node) {
  const leaves = (own) => (own.children.length ? own.children.flatMap(leaves) : [own]);
  return leaves(node).filter((leaf) => topics.has(leaf.node)).sort((a, b) => b.weight - a.weight);
}

// A few nodes that make up this one. The largest theme is opened until there are enough.
// Tiny nodes do not count, because thousands of topics may hang from the root.
function themesOf(node) {
  const wanted = Math.min(12, Math.max(4, 1.5 * Math.sqrt(topicsUnder(node).length)));
  const parts = [...node.children];
  for (;;) {
    parts.sort((a, b) => b.weight - a.weight);
    const sizeable = parts.filter((part) => part.weight >= 0.005 * node.weight);
    const place = sizeable.findIndex((part) => part.children.length);
    if (place < 0 || sizeable.length >= wanted) return parts;
    parts.splice(place, 1, ...parts[place].children);
  }
}

// Computes a value when it is first wanted.
function lazy(compute) {
  let value;
  return () => (value ??= compute());
}

// [a, 1, b, 2] as [[a, 1], [b, 2]].
function pairs(values) {
  return values.flatMap((value, n) => (n % 2 ? [] : [[value, values[n + 1]]]));
}
