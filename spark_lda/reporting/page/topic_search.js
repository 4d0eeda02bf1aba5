// Which topics have the words of a query.

const topicNames = lazy(() => new Index(topics.values(), (topic) => topic.name));

// Each term, with its tokens and each topic's thousandths of them. A topic's listed terms always count.
const termIndex = lazy(() => {
  const entries = new Map();
  function entryOf(term, total, cells = []) {
    const key = `${total} ${term}`; // Two languages may each have the term.
    if (!entries.has(key)) entries.set(key, [term, total, new Map(pairs(cells))]);
    return entries.get(key);
  }
  for (const [term, total, ...cells] of data.terms) entryOf(term, total, cells);
  for (const topic of topics.values()) {
    for (const [term, own, total] of topic.terms) {
      const [, , shares] = entryOf(term, total);
      if (!shares.has(topic.node)) shares.set(topic.node, (1000 * own) / total);
    }
  }
  return new Index(entries.values());
});

// For each topic that has the word: the term with which it has the most tokens, and its share of that.
function usesOf(word) {
  const found = new Map();
  for (const [term, total, shares] of termIndex().closest(word)) {
    for (const [number, thousandths] of shares) {
      const share = thousandths / 1000, tokens = share * total;
      if (tokens > (found.get(number)?.tokens ?? 0)) found.set(number, { term, share, tokens });
    }
  }
  return found;
}

// A number or a whole name comes first. Then come the topics with the most words, and the most of them.
function findTopics(query) {
  if (!query) return data.topics.map((topic) => ({ topic, uses: [] }));
  const byWord = lookups(query).map(usesOf), named = new Set(topicNames().containing(query));
  const found = data.topics.map((topic) => {
    const own = byWord.flatMap((uses) => uses.get(topic.node) ?? []);
    const isExact = String(topic.node) === query || plain(topic.name) === plain(query);
    const share = own.reduce((sum, use) => sum + use.share, 0) / byWord.length;
    const uses = [...new Map(own.map((use) => [use.term, use])).values()];
    return { topic, uses, rank: 1000 * isExact + own.length + share || +named.has(topic) };
  });
  return found.filter(({ rank }) => rank).sort((a, b) => b.rank - a.rank);
}

// What was searched, and which words were not there.
function topicSearchStatus(query, found) {
  const absent = plain(query).split(" ").filter((word) => !termIndex().closest(word).length);
  const isNumber = /^\d+$/.test(query) && topics.has(+query);
  return [
    `${several(found.length, called.topics)} found, in the names and ${extent("terms", `${called.term}s`)}.`,
    ...(isNumber ? [] : absent).map((word) => ` No ${called.term} is “${word}”.`),
    ...(found.length ? [] : suggestions("topics", query, termIndex())),
    !found.length && !absent.length ? ` It is spread too thinly to belong to any ${called.topic}.` : "",
  ];
}

function usesText(uses) {
  return uses.map(({ term, share }) => `${percent(share)} of the ${called.tokens} of “${term}”`).join(", ");
}
