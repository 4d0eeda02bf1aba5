// The themes that the page opens with, and the panel of one theme.

const TOPICS_IN_A_CARD = 4;

// Both shares of a topic or a theme, in words.
function sharesText(node) {
  const shares = topicsUnder(node).map((topic) => topic.documents);
  const tokens = `${percent(node.weight)} of ${called.tokens}`;
  const isKnown = shares.length && !shares.includes(null) && (isTopic(node) || topics.size === data.totals.topics);
  return isKnown ? `${tokens} · ${percent(shares.reduce((a, b) => a + b))} of ${called.documents}` : tokens;
}

// The way down from the root, the node's name, and its size.
function nodeHeading(node) {
  const above = pathTo(node).slice(1, -1)
    .map((theme) => nodeLink(theme, `${theme.name} (${topicsUnder(theme).length})`));
  const kind = isTopic(node)
    ? `${capital(called.topic)} ${node.node}`
    : `A theme of ${several(topicsUnder(node).length, called.topics)}`;
  return [
    make("h2", "", node.name),
    quiet(`${kind} · ${sharesText(node)}`),
    make("p", "quiet path", ...joined([link({ topics: "" }, "All themes"), ...above], " › ")),
    statedName(node),
  ];
}

function themeCard(node) {
  const members = topicsUnder(node), others = members.length - TOPICS_IN_A_CARD;
  const rows = isTopic(node)
    ? [quiet((node.terms ?? []).slice(0, 8).map(([term]) => term).join(", "))]
    : members.slice(0, TOPICS_IN_A_CARD).map((topic) =>
      make("div", "row", gauge(percent(topic.weight), topic.weight / node.weight), nodeLink(topic)));
  const card = make("div", "card theme", make("h3", "", nodeLink(node)), quiet(sharesText(node)), ...rows,
    others > 0 && quiet(nodeLink(node, `and ${counted(others)} more`)));
  card.style.borderTopColor = colourOf(node);
  return card;
}

function themeCards(node) {
  const parts = node.children.length ? themesOf(node) : [node];
  return paged("parts", "cards themes", parts, 24, themeCard);
}

const explainThemes = () => quiet(`A theme joins like ${called.topics}. Beside each ${called.topic} is its share of all `
  + `${called.tokens}. ${capital(called.documents)} count for their main ${called.topic}.`);

function overviewPanel() {
  return [make("h2", "", "Themes"), explainThemes(), themeCards(root), topicMap(data.topics)];
}

function themePanel(theme) {
  return [...nodeHeading(theme), ...relationsUsing(theme),
    part("", "Its parts", "", explainThemes(), themeCards(theme)), topicMap(topicsUnder(theme))];
}
