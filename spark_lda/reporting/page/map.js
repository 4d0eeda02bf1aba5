// The topics as circles, coloured by their themes.

const MOST_LABELS = 40, LABEL_HEIGHT = 17;
const COLOURS = ["#3f7fbf", "#e08a2e", "#4c9f62", "#cf5454", "#8c6bb8", "#2fa3a8",
  "#cf6fae", "#a39a2a", "#8d6448", "#5560c9", "#7fb53b", "#66788a"];
const mainThemes = lazy(() => themesOf(root));

function colourOf(node) {
  const path = pathTo(node);
  return COLOURS[mainThemes().findIndex((theme) => path.includes(theme))] ?? "#a9b0b7";
}

const ruler = lazy(() => Object.assign(make("canvas").getContext("2d"), { font: "12px system-ui, sans-serif" }));

function shortName({ name }) {
  const letters = [...name.split(", ").slice(0, 2).join(", ")];
  return letters.length > 24 ? letters.slice(0, 23).join("") + "…" : letters.join("");
}

// Labels go to the first topics, wherever one covers no other.
function labelBoxes(circles, width) {
  const boxes = [];
  for (const { topic, cx, cy } of circles) {
    if (boxes.length === MOST_LABELS) break;
    const text = shortName(topic), half = ruler().measureText(text).width / 2 + 3;
    const x = Math.min(Math.max(cx, half), width - half);
    const isClear = (box) => Math.abs(box.x - x) > box.half + half || Math.abs(box.y - cy) > LABEL_HEIGHT;
    if (boxes.every(isClear)) boxes.push({ topic, text, half, x, y: cy });
  }
  return boxes;
}

// The `chosen` topics stand out, and only they have labels.
function topicMap(chosen) {
  const largest = Math.max(...data.topics.map((topic) => topic.weight)), isChosen = new Set(chosen);
  // The list is the keyboard's way to a topic, so these links are no stops for Tab.
  const linked = (topic, kind, ...shapes) => shape("a", { href: address(addressOf(topic)), tabindex: -1, class: kind },
    shape("title", {}, `${topic.name}: ${percent(topic.weight)} of ${called.tokens}`), ...shapes);
  const map = chart("map", `A map of the ${called.topics}`, (width) => {
    const height = Math.min(460, 220 + 6 * topics.size, 1.1 * width);
    const most = Math.min(32, (0.25 * Math.sqrt(width * height)) / Math.sqrt(topics.size) + 3), edge = most + 8;
    const circles = data.topics.map((topic) => ({
      topic,
      cx: edge + (width - 2 * edge) * topic.place[0],
      cy: edge + (height - 2 * edge) * topic.place[1],
      r: Math.max(2, most * Math.sqrt(topic.weight / largest)),
    }));
    return [height, [
      ...circles.map(({ topic, ...place }) =>
        linked(topic, isChosen.has(topic) ? "" : "faded", shape("circle", { ...place, fill: colourOf(topic) }))),
      ...labelBoxes(circles.filter(({ topic }) => isChosen.has(topic)), width).map(({ topic, text, x, y }) =>
        linked(topic, "label", shape("text", { x, y: y + 4 }, text))),
    ]];
  });
  return part("", "Map", `A circle's area is its share of ${called.tokens}, and its colour is its theme.`,
    map, quiet(`Neighbours share their ${called.term}s. Long distances mean little.`));
}
