// All that the page has on one topic.

const RELEVANCE = 0.6;

function termBars(topic, relevance) {
  const worth = ([, own, all]) => own / all ** Math.min(0.999, 1 - relevance);
  const terms = topic.terms.toSorted((a, b) => worth(b) - worth(a)).slice(0, data.shownTerms);
  const top = Math.max(1, ...terms.map(([, , all]) => all));
  return terms.map(([term, own, all]) => {
    const gloss = Object.hasOwn(topic.glosses, term) ? ` (${topic.glosses[term].join(", ")})` : "";
    const label = make("span", "", link({ topics: term }, term), small(gloss));
    const title = `${term}${gloss}: ${counted(own)} of its ${counted(all)} ${called.tokens}`;
    return barRow(label, title, counted(own), span("all", 0, all / top), span("own", 0, own / top));
  });
}

function termsPart(topic) {
  const slider = Object.assign(make("input"), { type: "range", min: 0, max: 1, step: 0.1 });
  slider.value = state().relevance ?? RELEVANCE;
  slider.ariaLabel = "Relevance, from distinctive to frequent";
  const bars = make("div", "terms", ...termBars(topic, +slider.value));
  slider.oninput = () => {
    note({ relevance: slider.value });
    bars.replaceChildren(...termBars(topic, +slider.value));
  };
  return part("", capital(`${called.term}s`), `Dark: its ${called.tokens} here. Pale: in all ${called.topics}.`,
    make("label", "slider quiet", "distinctive", slider, "frequent"),
    bars,
    ...Object.entries(topic.languages).map(([code, terms]) =>
      make("p", "language", make("strong", "", `${code}: `), terms.join(", "))));
}

function quotesPart(topic) {
  const render = data.relations ? ([name]) => make("div", "", link({ relations: name }, name)) : quote;
  return part("quotes", `Typical ${called.documents}`, "",
    paged("documents", "", topic.quotes, data.relations ? 5 : 3, render));
}

function sharesPart(topic, column) {
  const { name, period, isTimeline, total } = data.columns[column], shown = topic.shares[column].length;
  const which = shown < total ? `for its top ${shown} of ${counted(total)}` : `for each ${period ?? "group"}`;
  return part(isTimeline ? "shares whole" : "shares", `Share of tokens by ${name}`,
    `The mean over documents ${which}, with 95% intervals.`,
    isTimeline ? timeline(placed(topic, column), period) : groupBars(pointsOf(topic, column)));
}

function relatedPart(topic) {
  return part("related", "Related", `How alike their ${called.term}s are, from 0 to 1.`,
    ...topic.related.filter(([number]) => topics.has(number)).map(([number, alike]) =>
      make("div", "row", gauge(decimal(alike), alike), nodeLink(topics.get(number)))));
}

function scoresPart(topic) {
  const scores = Object.entries(SCORES).filter(([name]) => topic[name] !== null);
  return part("scores", "How good is it?", "", ...scores.map(([name, [title, meaning]]) => {
    const values = data.topics.map((other) => other[name]).filter((value) => value !== null);
    const rank = `It ranks ${1 + values.filter((value) => value > topic[name]).length} of ${counted(values.length)}.`;
    return make("p", name, make("strong", "", `${capital(title)} ${decimal(topic[name])}. `), small(`${meaning} ${rank}`));
  }));
}

function topicPanel(topic) {
  return [
    ...nodeHeading(topic),
    ...topic.flags.map((flag) => make("p", "quiet doubt", make("span", "flag", flag), " ", data.meanings[flag])),
    make("div", "halves",
      termsPart(topic),
      make("div", "", ...relationsUsing(topic), quotesPart(topic)),
      ...data.columns.map((_, column) => sharesPart(topic, column)),
      relatedPart(topic),
      scoresPart(topic)),
  ];
}
