// The list of topics. It is one stop for Tab, and it follows the choice.

const topicList = {
  found: [],
  drawnFor: null,
  marked: null,

  draw(query, sort) {
    if (this.drawnFor === address({ query, sort })) return;
    this.drawnFor = address({ query, sort });
    const order = orders().get(sort) ?? orders().get("tokens");
    this.found = ordered(findTopics(query), order);
    const top = Math.max(1e-9, ...this.found.map(({ value }) => Math.abs(value)));
    byId("list").replaceChildren(...this.found.map(({ topic, uses, value }) => {
      const label = make("span", "", topic.name, " ", ...flags(topic), small(usesText(uses)));
      const figure = gauge(value === null ? "none" : order.text(value), Math.abs(value) / top);
      return Object.assign(link({ topics: query || null, topic: topic.node }, figure, label), { tabIndex: -1 });
    }));
    byId("list").scrollTop = 0;
    byId("sort").replaceChildren(...[...orders()].map(([name, own]) =>
      new Option(query && !own.direction ? "Best match" : own.label, name, false, own === order)));
    byId("meaning").textContent = order.meaning;
  },

  mark(chosen) {
    const place = this.found.findIndex(({ topic }) => topic === chosen), list = byId("list");
    for (const item of list.querySelectorAll("[tabindex='0']")) Object.assign(item, { tabIndex: -1, ariaCurrent: null });
    const item = list.children[Math.max(0, place)];
    if (item) Object.assign(item, { tabIndex: 0, ariaCurrent: place < 0 ? null : "true" });
    const isNew = chosen !== this.marked; // A new order is read from its top.
    this.marked = chosen;
    if (place < 0 || !isNew) return;
    // Only the list scrolls, and its foot may be below the window's.
    const own = item.getBoundingClientRect(), box = list.getBoundingClientRect();
    const bottom = Math.min(box.bottom, innerHeight);
    if (own.top < box.top || own.bottom > bottom) list.scrollTop += own.top - (box.top + bottom - own.height) / 2;
  },

  // Chooses the topic that is `by` places on.
  move(by) {
    const items = [...byId("list").children], hasFocus = items.includes(document.activeElement);
    const next = items[items.findIndex((item) => item.ariaCurrent) + by];
    if (!next) return;
    go(parsed(next.hash), { reveals: true });
    if (hasFocus) next.focus({ preventScroll: true });
    next.scrollIntoView({ block: "nearest" });
  },
};
