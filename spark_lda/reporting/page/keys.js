// The keyboard.

// From the search box to what it found.
function enterResults() {
  const best = viewName() === "topics" && byId("list").querySelector("[aria-current]");
  if (best) best.click();
  else reveal(byId(viewName()));
}

// What a key does there, or nothing if it is the browser's.
function actionOf({ key, target }) {
  const list = viewName() === "topics" ? byId("list") : null;
  if (target.matches("select")) return null;
  if (target === search) {
    return { Enter: enterResults, ArrowDown: list && (() => list.querySelector("[tabindex='0']")?.focus()) }[key];
  }
  if (key === "/") return () => { search.focus(); search.select(); };
  const step = { j: 1, k: -1, ...(list?.contains(target) && { ArrowDown: 1, ArrowUp: -1 }) }[key];
  return list && step && (() => topicList.move(step));
}

addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing) && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});
