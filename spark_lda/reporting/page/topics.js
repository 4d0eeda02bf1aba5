const topics = new Map((data.topics ?? []).map((topic) => [topic.topic, topic]));
const SHOWN_TERMS = topics.size > 500 ? 12 : 20, PRINTED = 50;
const MEANINGS = Object.fromEntries(data.meanings ?? []);
let relevance = 0.6;

function topicLink(number, ...children) {
  return topics.has(number) ? link("topic", number, ...children) : make("span", "", ...children);
}

function flags(topic) {
  return topic.flags.map((flag) => Object.assign(make("span", "flag", flag), { title: MEANINGS[flag] }));
}

function stability(topic) {
  if (topic.stability === null) return [];
  const shown = make("small", "stability", `stability ${topic.stability.toFixed(2)}`);
  return [" ", Object.assign(shown, { title: MEANINGS.stability })];
}

function termBars(topic) {
  const worth = ([, own, all]) => own / all ** Math.min(0.999, 1 - relevance);
  const terms = topic.terms.toSorted((a, b) => worth(b) - worth(a)).slice(0, SHOWN_TERMS);
  const top = Math.max(1, ...terms.map(([, , all]) => all));
  return terms.map(([term, own, all]) => {
    const gloss = Object.hasOwn(topic.glosses, term) ? ` (${topic.glosses[term].join(", ")})` : "";
    const label = make("span", "", link("topics", term, term), make("small", "", gloss));
    const title = `${term}${gloss}: ${counted(own)} of its ${counted(all)} uses`;
    return barRow(label, title, counted(own), span("all", 0, all / top), span("own", 0, own / top));
  });
}

function termsPart(topic) {
  const bars = make("div", "terms", ...termBars(topic));
  const slider = Object.assign(make("input", ""), { type: "range", min: 0, max: 1, step: 0.1 });
  slider.value = relevance;
  slider.setAttribute("aria-label", "Relevance, from distinctive to frequent");
  slider.oninput = () => { relevance = +slider.value; bars.replaceChildren(...termBars(topic)); };
  return make("div", "",
    make("h4", "", `Its ${called.term}s `, make("small", "", "dark: here; pale: in the whole corpus")),
    make("label", "slider quiet", "distinctive", slider, "frequent"),
    bars,
    ...Object.entries(topic.languages).map(([code, terms]) =>
      make("p", "language", make("b", "", `${code}: `), terms.join(", "))),
  );
}

function documentsPart(topic) {
  const items = topic.documents.map(([heading, parts]) => {
    if (parts.length) return make("blockquote", "", make("small", "", heading), marked("p", parts));
    return make("div", "", data.relations ? link("relations", heading, heading) : heading);
  });
  return items.length ? [make("h4", "", `Typical ${called.documents}`), ...items] : [];
}

function relatedPart(topic) {
  const items = topic.related.filter(([number]) => topics.has(number)).map(([number, alike]) =>
    make("li", "", topicLink(number, topics.get(number).name), " ", make("small", "", alike.toFixed(2))));
  return items.length ? [make("h4", "", "Related"), make("ul", "related", ...items)] : [];
}

function sharesPart(topic) {
  return data.columns.map(([name, period, isTimeline, groups, documents, total], column) => {
    const cells = topic.shares[column], own = (values) => cells.map((cell) => values[cell[3]]);
    const which = cells.length < total ? `its top ${cells.length} of ${counted(total)}, ` : period ? `each ${period}, ` : "";
    return make("div", "",
      make("h4", "", `Its share by ${name} `, make("small", "", `${which}with 95% intervals`)),
      (isTimeline ? timeline : groupBars)(own(groups), own(documents), cells.map((cell) => cell.slice(0, 3))),
    );
  });
}

function detail(topic) {
  const scores = ["NPMI", "UMass", "exclusivity"].flatMap((name, n) =>
    topic.scores[n] === null ? [] : [`${name} ${topic.scores[n].toFixed(2)}`]);
  const size = `${called.topic} ${topic.topic}, ${percent(topic.weight)} of the corpus`;
  const doubts = topic.flags.map((flag) => `${flag}: ${MEANINGS[flag]}`);
  if (topic.stability !== null) doubts.unshift(`stability ${topic.stability.toFixed(2)}: ${MEANINGS.stability}`);
  return [
    make("h3", "", topicLink(topic.topic, topic.name), " ", ...flags(topic), make("small", "", size)),
    ...doubts.map((text) => make("p", "quiet doubt", text)),
    make("div", "halves",
      termsPart(topic), make("div", "", ...documentsPart(topic), ...relatedPart(topic)),
      ...sharesPart(topic)),
    make("p", "quiet", scores.join(", ")),
  ];
}

// A number, then a name, then the topics with the most of that term, then parts of terms.
function topicRank(topic, wanted) {
  const name = topic.name.toLowerCase(), term = wanted.replaceAll(" ", "_");
  if (String(topic.topic) === wanted || name === wanted) return 5;
  const whole = topic.terms.find(([own]) => [wanted, term].includes(own.toLowerCase()));
  if (whole) return 3 + whole[1] / whole[2];
  return name.includes(wanted) ? 2 : +topic.terms.some(([own]) => own.toLowerCase().includes(term));
}

function showTopics() {
  const panel = document.getElementById("chosen"), list = document.querySelector("#topics .items");
  const circles = drawMap(document.getElementById("map"), data.topics);
  const largest = Math.max(...data.topics.map((topic) => topic.weight));
  let listed = data.topics, chosen;

  function choose(topic) {
    if (!topic) return;
    circles.get(chosen?.topic)?.classList.remove("chosen");
    circles.get((chosen = topic).topic).classList.add("chosen");
    for (const item of list.querySelectorAll("a")) {
      item.ariaCurrent = item.hash === `#topic=${topic.topic}` ? "true" : null;
    }
    panel.replaceChildren(...detail(topic));
  }
  function follow() {
    const topic = topics.get(Number(linked("topic") ?? NaN));
    choose(topic);
    if (topic) panel.focus();
  }
  function move(by) {
    const next = listed[listed.indexOf(chosen) + by];
    if (next) location.replace(`#topic=${next.topic}`);
  }

  const item = (topic) => make("li", "", topicLink(topic.topic,
    share(topic.weight, largest), make("span", "", topic.name, " ", ...flags(topic), ...stability(topic))));
  searched("topics", 200, topicRank, item, (found, wanted) => {
    const isFound = new Set((listed = found).map((topic) => topic.topic));
    for (const [number, circle] of circles) circle.classList.toggle("faded", !isFound.has(number));
    choose(wanted || !chosen ? found[0] : chosen);
  });
  follow();
  addEventListener("hashchange", follow);
  onKey("j", () => move(1));
  onKey("k", () => move(-1));
  addEventListener("beforeprint", () => {
    const others = listed.slice(0, PRINTED).filter((topic) => topic !== chosen);
    const rest = listed.length > PRINTED ? [`These are the first ${PRINTED}. Search to print others.`] : [];
    const articles = others.map((topic) => make("article", "", ...detail(topic)));
    document.getElementById("printed").replaceChildren(...articles, ...rest);
  });
}

if (topics.size) showTopics();
