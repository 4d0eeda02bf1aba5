// What the charts share, and the bars.

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// A chart is drawn anew for each width, and never scaled, so that its text keeps its size.
// `draw` takes the width, and returns the height and the shapes.
function chart(kind, description, draw) {
  const element = shape("svg", { class: `chart ${kind}`, role: "img", "aria-label": description });
  element.fit = (width) => {
    const [height, shapes] = draw(width);
    element.setAttribute("viewBox", `0 0 ${width} ${height}`);
    element.replaceChildren(...shapes);
  };
  return element;
}

function fitCharts() {
  const charts = [...document.querySelectorAll(".chart")];
  const widths = charts.map((element) => element.clientWidth || 640); // One for the printer has none yet.
  charts.forEach((element, n) => element.fit(widths[n]));
}

// A topic's shares by one kept column. An unknown share is -1 in the data, and null here.
function pointsOf(topic, column) {
  const { groups, documents } = data.columns[column];
  return topic.shares[column].filter(([mean]) => mean >= 0).map((cell) => {
    const [mean, low, high] = cell.map((value) => (value < 0 ? null : value / 1e4));
    return { mean, low, high, group: groups[cell[3]], documents: documents[cell[3]] };
  });
}

function pointText({ group, mean, low, high, documents }) {
  const range = low === null ? "" : ` (${percent(low)} to ${percent(high)})`;
  return `${group}: ${percent(mean)} of tokens${range}, in ${several(documents, "documents")}`;
}

const highest = (points) => Math.max(1e-4, ...points.flatMap(({ mean, high }) => [mean, high]));

// A bar from `from` to `to`, as parts of its track.
function span(kind, from, to) {
  const element = make("span", kind);
  Object.assign(element.style, { left: 100 * from + "%", width: 100 * (to - from) + "%" });
  return element;
}

function barRow(label, title, value, ...spans) {
  return Object.assign(make("div", "measured", label, make("span", "track", ...spans), small(value)), { title });
}

function groupBars(points) {
  const top = highest(points);
  return make("div", "", ...points.map((point) => barRow(
    make("span", "", point.group), pointText(point), percent(point.mean), span("own", 0, point.mean / top),
    point.low !== null && span("range", point.low / top, point.high / top),
  )));
}
