// A view that is a searched list of cards. `find` gives [item, why it was found] for a query.

function cardsView(name, { find, searched, indexes, card }) {
  const found = (query) => (query ? find(query) : data[name].map((item) => [item]));
  return {
    keys: [name],
    count: (query) => found(query).length,
    draw(query) {
      const items = found(query), status = `${several(items.length, name)} found, in ${searched()}.`;
      byId(name).replaceChildren(paged("cards", "cards wide", items, 12, (own) => card(...own)) ?? "");
      const hints = items.length ? [] : suggestions(name, query, ...indexes.map((index) => index()));
      return { status: query ? [status, ...hints] : [], target: byId(name) };
    },
  };
}

// One that is searched by its items' names alone.
function namedCardsView(name, card) {
  const index = lazy(() => new Index(data[name]));
  const find = (query) => index().containing(query).map((item) => [item]);
  return cardsView(name, { find, searched: () => extent(name), indexes: [index], card });
}

function cardHeading(view, name, size) {
  return make("h3", "", link({ [view]: name }, name), " ", small(size));
}
