// The figures that topics have, each in words, and the orders that the list can take by them.

const decimal = (value) => value.toFixed(2).replace("-", "−");
const SCORES = {
  npmi: ["coherence", `How often its top ${called.term}s share ${called.documents} (NPMI), from −1 for never to 1 for always.`],
  stability: ["stability", data.meanings?.stability],
  exclusivity: ["exclusivity", `How far its top ${called.term}s belong to it alone, from 0 to 1.`],
  umass: ["UMass", "Another measure of coherence. Nearer 0 is better."],
};

// The change in a topic's mean share, from the first half of the documents to the second.
function rise(topic, column) {
  const points = placed(topic, column), half = points.reduce((sum, point) => sum + point.documents, 0) / 2;
  let before = 0, change = 0;
  for (const { mean, documents } of points) {
    const early = Math.min(documents, Math.max(0, half - before));
    change += (mean * (documents - 2 * early)) / half;
    before += documents;
  }
  return change;
}

// `direction` is 1 for the lowest value first, -1 for the highest, and 0 for the page's own order.
function scoreOrder(name, label, direction) {
  const [title, meaning] = SCORES[name];
  return { label, direction, value: (topic) => topic[name], text: decimal, meaning: `${capital(title)}: ${meaning}` };
}

function trendOrders({ name, period, isTimeline, total }, column) {
  const order = {
    value: (topic) => rise(topic, column),
    text: (value) => (value < 0 ? "−" : "+") + Math.abs(100 * value).toFixed(1),
    meaning: `The change in its share of tokens, in percentage points, from the ${period ? "earlier" : "lower"} `
      + `half of the documents by ${name} to the ${period ? "later" : "higher"} half.`,
  };
  return isTimeline && total > 1 ? [
    [`rise:${name}`, { ...order, label: `Rose most by ${name}`, direction: -1 }],
    [`fall:${name}`, { ...order, label: `Fell most by ${name}`, direction: 1 }],
  ] : [];
}

const orders = lazy(() => new Map([
  ["tokens", {
    label: `Most ${called.tokens}`, direction: 0, value: (topic) => topic.weight, text: percent,
    meaning: `Each one's share of all ${called.tokens}.`,
  }],
  ["documents", {
    label: `Most ${called.documents}`, direction: -1, value: (topic) => topic.documents, text: percent,
    meaning: `The share of all ${called.documents} whose main ${called.topic} it is.`,
  }],
  ...data.columns.flatMap(trendOrders),
  ["least-coherent", scoreOrder("npmi", "Least coherent", 1)],
  ["most-coherent", scoreOrder("npmi", "Most coherent", -1)],
  ["least-stable", scoreOrder("stability", "Least stable", 1)],
  ["least-exclusive", scoreOrder("exclusivity", "Least exclusive", 1)],
].filter(([, order]) => data.topics.some((topic) => order.value(topic) !== null))));

// Each found topic gets its `value`. Those with none come last.
function ordered(found, { value, direction }) {
  const valued = found.map((entry) => ({ ...entry, value: value(entry.topic) }));
  return valued.sort((a, b) => (a.value === null) - (b.value === null) || direction * (a.value - b.value));
}
