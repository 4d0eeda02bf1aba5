// The view of the topics: their list, beside the panel of whatever is chosen.

const PRINTED = 50;

// The node that the address names: undefined if it names none, and null if the page lacks it.
function namedNode({ topic, theme }) {
  const number = topic ?? theme;
  if (number === undefined) return undefined;
  const node = /^\d+$/.test(number) && (topic === undefined ? nodes : topics).get(+number);
  return node && isTopic(node) === (topic !== undefined) ? node : null;
}

function missingPanel({ topic, theme }) {
  const total = data.totals.topics, isLeftOut = /^\d+$/.test(topic) && topic < total;
  const name = topic === undefined ? `theme ${theme}` : `${called.topic} ${topic}`;
  const hint = isLeftOut ? `Ask spark-lda query --topic ${topic}. ` : `They are numbered 0 to ${total - 1}. `;
  return [
    make("h2", "", isLeftOut ? `This page has no room for ${name}` : `There is no ${name}`),
    make("p", "", topic !== undefined && hint, link({ topics: "" }, "See all themes"), "."),
  ];
}

function panelOf(node, values) {
  if (node === undefined) return overviewPanel();
  if (node === null) return missingPanel(values);
  return isTopic(node) ? topicPanel(node) : themePanel(node);
}

const topicsView = {
  keys: ["topics", "topic", "theme"],
  count: (query) => findTopics(query).length,
  chosen: undefined,

  draw(query, values) {
    const named = namedNode(values), sort = orders().has(values.sort) ? values.sort : null;
    topicList.draw(query, sort);
    // A search shows its best match, until the reader chooses another.
    this.chosen = named === undefined && query ? topicList.found[0]?.topic : named;
    byId("topics").dataset.shows = named !== undefined ? "panel" : query ? "list" : "both";
    byId("chosen").replaceChildren(...panelOf(this.chosen, values).filter(Boolean));
    topicList.mark(this.chosen);
    return {
      status: query ? topicSearchStatus(query, topicList.found) : [],
      title: this.chosen?.name,
      target: byId(named !== undefined || !query ? "chosen" : "topics"),
    };
  },

  print() {
    const listed = topicList.found.map(({ topic }) => topic);
    const others = listed.slice(0, PRINTED).filter((topic) => topic !== this.chosen);
    byId("printed").replaceChildren(...others.map((topic) => make("article", "", ...topicPanel(topic))),
      listed.length > PRINTED ? `These are the first ${PRINTED}. Search to print others.` : "");
    fitCharts();
  },
};
