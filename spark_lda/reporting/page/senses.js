// The cards of words and their senses.

function wordCard([word, senses]) {
  const uses = senses.reduce((sum, { count }) => sum + count, 0);
  const rows = senses.map(({ count, context, substitutes, subjects, translations, quotes }, sense) =>
    make("div", "row sense", gauge(percent(count / uses), count / uses), make("div", "",
      make("p", "", make("strong", "", `${word}#${sense}`), " ", context.join(", ")),
      ...[["used like", substitutes], ...subjects.map((words) => ["subject", words]), ...Object.entries(translations)]
        .filter(([, words]) => words.length)
        .map(([label, words]) => make("p", "language", make("strong", "", `${label}: `), words.join(", "))),
      paged(`uses:${word}:${sense}`, "", quotes, 2, quote))));
  return make("div", "card", cardHeading("words", word, `Shares are of its ${several(uses, "tokens")}.`), ...rows);
}

const wordsView = namedCardsView("words", wordCard);
