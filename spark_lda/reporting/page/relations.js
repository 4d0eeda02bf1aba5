// Relations and predicates: their cards, their search, and the relations that use a node of the tree.

const relationNames = lazy(() => new Index(data.relations));
const argumentIndex = lazy(() => new Index(data.arguments));

// Those with the words in their names, and then those that have them as an argument.
function findRelations(query) {
  const named = relationNames().containing(query), found = new Map(named.map((relation) => [relation]));
  const uses = argumentIndex().closest(query).flatMap(([argument, ...cells]) =>
    pairs(cells).map(([place, count]) => ({ argument, relation: data.relations[place], count })));
  const typicality = ({ relation, count }) => count / Math.sqrt(relation[1]);
  for (const { argument, relation, count } of uses.sort((a, b) => typicality(b) - typicality(a))) {
    const why = `“${argument}” is ${percent(count / relation[1])} of its observations: ${counted(count)}.`;
    if (!found.get(relation)) found.set(relation, why);
  }
  return [...found];
}

// A stated percentage is already whole, and is shown as the sentence has it.
const statedGauge = (percentage) => gauge(`${percentage}%`, percentage / 100);

function relationCard([name, observations, sentence, classes, other, sources], why) {
  const rows = classes.map(([number, , percentage, label, seen]) => {
    const stated = nodes.has(number) ? link({ ...addressOf(nodes.get(number)), from: name }, label) : label;
    return make("div", "row", statedGauge(percentage), make("div", "", stated, " ", small(seen)));
  });
  return make("div", "card",
    cardHeading("relations", name, `Shares are of its ${several(observations, "observations")}.`),
    why && make("p", "why", make("mark", "", why)),
    make("p", "sentence", sentence),
    ...rows,
    other > 0 && make("div", "row", statedGauge(other), small("something else")),
    ...sources.map((source) => make("blockquote", "", marked([source]))));
}

function predicateCard([name, triples, sentence]) {
  return make("div", "card", cardHeading("predicates", name, `Shares are of its ${several(triples, "triples")}.`),
    make("p", "sentence", sentence));
}

const relationsView = cardsView("relations", {
  find: findRelations,
  searched: () => `the names and arguments of ${extent("relations")}. An argument finds its ten most typical`,
  indexes: [relationNames, argumentIndex],
  card: relationCard,
});
const predicatesView = namedCardsView("predicates", predicateCard);

// Each class in a statement, with the most observations first.
const statedClasses = lazy(() => data.relations
  .flatMap(([relation, observations, , classes]) => classes.map(([number, likeliest, percentage, label]) =>
    ({ relation, node: nodes.get(number), likeliest: nodes.get(likeliest), percentage, label, size: observations * percentage })))
  .sort((a, b) => b.size - a.size));

// A statement names a node by the arguments that its own relation has there, so the names may differ.
function statedName(node) {
  const { from } = state();
  const stated = data.relations && statedClasses().find((own) => own.node === node && own.relation === from);
  return stated && make("p", "why", make("mark", "", link({ relations: from }, from),
    ` calls it “${stated.label}”, after the arguments that it has here.`));
}

// The parts of a node's panel that list the statements at it, under it and above it.
function relationsUsing(node) {
  if (!data.relations) return [];
  const isWithin = (other) => pathTo(other).includes(node), lists = { at: [], under: [], above: [] };
  for (const stated of statedClasses()) {
    if (isWithin(stated.node)) lists[stated.node === node ? "at" : "under"].push(stated);
    else if (isWithin(stated.likeliest)) lists.above.push(stated);
  }
  const row = ({ relation, percentage, label }) => make("div", "row", statedGauge(percentage),
    make("div", "", link({ relations: relation }, relation), " ", small(`as ${label}`)));
  const scope = data.relations.length < data.totals.relations ? `, among ${extent("relations")}` : "";
  const titles = { at: "Relations that use it", under: "Relations that use a part of it", above: "Relations that use a wider theme" };
  return Object.entries(lists).map(([key, list]) => part(`using ${key}`, titles[key],
    `${counted(list.length)}${scope}. A share is of that relation's observations.`,
    paged(key, "rows", list, key === "at" ? 10 : 4, row)));
}
