// The cards of words and their senses.

function wordCard([word, senses]) {
  const uses = senses.reduce((sum, { count }) => sum + count, 0);
  const rows = senses.map(({ count, context, translations, quotes }, sense) =>
    make("div", "row sense", gauge(percent(count / uses), count / uses), make("div", "",
      make("p", "", make("strong", "", `${word}#${sense}`), " ", context.join(", ")),
      ...Object.entries(translations).map(([code, words]) =>
        make("p", "language", make("strong", "", `${code}: `), words.join(", "))),
      paged(`uses:${word}:${sense}`, "", quotes, 2, quote))));
  return make("div", "card", cardHeading("words", word, `Shares are of its ${several(uses, "tokens")}.`), ...rows);
}

const wordsView = namedCardsView("words", wordCard);
