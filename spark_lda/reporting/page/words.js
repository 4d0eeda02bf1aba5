// Search by whole words, in any of their forms: "eaten" finds "eat", and "fork" never "forklift".

const lemmas = lazy(() => new Map((data.forms ?? []).flatMap((entry) => {
  const [lemma, ...forms] = entry.split(" ");
  return forms.map((form) => [form.replace(/^-/, lemma), lemma]);
})));

// Without case, the number of a sense, or the underscores of a phrase.
const plain = (text) => text.normalize().toLowerCase().replace(/#\d+$/, "").replace(/[\s_]+/g, " ").trim();
const wordsOf = (text) => plain(text).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

// Two words are forms of one if they share one of these. A word of no dictionary may be a plural.
const stems = (word) => [word, lemmas().get(word) ?? word.replace(/(?<=..[^s])s$/, "")];

// Finds items by their names.
class Index {
  #byName = new Map();
  #byStem = new Map();

  constructor(items, nameOf = (item) => item[0]) {
    const add = (map, key, item) => map.get(key)?.push(item) ?? map.set(key, [item]);
    this.nameOf = nameOf;
    for (const item of items) {
      add(this.#byName, plain(nameOf(item)), item);
      for (const word of wordsOf(nameOf(item))) for (const stem of stems(word)) add(this.#byStem, stem, item);
    }
  }

  // Those with all the words of the text. Any with that very name come first, and then short ones.
  containing(text) {
    const sets = wordsOf(text).map((word) => new Set(stems(word).flatMap((own) => this.#byStem.get(own) ?? [])));
    const found = [...(sets[0] ?? [])].filter((item) => sets.every((set) => set.has(item)));
    const others = [found.filter((item) => this.#isAsLong(item, text)), found];
    return [...new Set([this.#byName.get(plain(text)) ?? [], ...others].flat())];
  }

  // Those with that name; or else with another form of it; or else the phrases that have it.
  closest(text) {
    if (this.#byName.has(plain(text))) return this.#byName.get(plain(text));
    const found = this.containing(text), forms = found.filter((item) => this.#isAsLong(item, text));
    return forms.length ? forms : found;
  }

  // A few names that begin with the text, to suggest.
  completions(text) {
    return [...this.#byName.keys()].filter((name) => name.startsWith(plain(text))).slice(0, 6);
  }

  #isAsLong(item, text) {
    return wordsOf(this.nameOf(item)).length === wordsOf(text).length;
  }
}

// What to look up for a query: the whole, which may be a phrase, and each word.
const lookups = (query) => [...new Set([plain(query), ...plain(query).split(" ")])];

function suggestions(view, query, ...indexes) {
  const names = [...new Set(indexes.flatMap((index) => index.completions(query)))];
  if (!names.length) return [];
  return [" Did you mean ", ...joined(names.map((name) => link({ [view]: name }, name)), ", "), "?"];
}

// Such as "all 300 terms", or "the commonest 200 of 300 terms".
function extent(list, plural = list) {
  const kept = data[list].length, total = data.totals[list];
  return `${kept < total ? `the commonest ${counted(kept)} of` : "all"} ${several(total, plural)}`;
}
