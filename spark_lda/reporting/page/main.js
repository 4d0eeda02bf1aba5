// Draws the page from its address, and turns what the reader types into addresses.

const fixedView = (name) => ({ keys: [name], draw: () => ({ status: [], target: byId(name) }) });
const VIEWS = {
  topics: topicsView, relations: relationsView, predicates: predicatesView, words: wordsView, about: fixedView("about"),
};
const tabs = [...byId("tabs").children], viewNames = tabs.map((tab) => tab.dataset.view);
const search = byId("search"), pageTitle = document.title;
let isTyping = false; // A search is one step for Back, however many letters it has.

function viewName() {
  return viewNames.find((name) => VIEWS[name].keys.some((key) => key in state())) ?? viewNames[0];
}

// The other tabs take the search along, and say how much they would find.
function drawTabs(current, query) {
  for (const tab of tabs) {
    const name = tab.dataset.view, view = VIEWS[name], carried = view.count && name !== current ? query : "";
    Object.assign(tab, { href: address({ [name]: carried }), ariaCurrent: name === current ? "page" : null });
    tab.lastElementChild.textContent = view.count && query ? counted(view.count(query)) : "";
    byId(name).hidden = name !== current;
  }
}

// Gives it the focus, and scrolls to it unless its start is well in sight.
function reveal(element) {
  element.focus({ preventScroll: true });
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 3) (element === byId("chosen") ? element : byId("tools")).scrollIntoView();
}

function draw({ reveals = false, typed = false }) {
  const name = viewName(), view = VIEWS[name], text = (view.count && state()[name]) || "", query = text.trim();
  if (search.value !== text) search.value = text;
  isTyping = typed;
  drawTabs(name, query);
  const { status, title, target } = view.draw(query, state());
  byId("status").replaceChildren(...status);
  document.title = [title ?? query, pageTitle].filter(Boolean).join(" · ");
  fitCharts();
  if (reveals) reveal(target);
}

search.oninput = () => {
  const name = VIEWS[viewName()].count ? viewName() : viewNames[0];
  go({ [name]: search.value }, { typed: true, replaces: isTyping });
};
search.onblur = () => { isTyping = false; };

addEventListener("statechange", (event) => draw(event.detail));
addEventListener("resize", fitCharts);
if (data.topics) {
  byId("sort").onchange = ({ target }) => go({ ...state(), sort: target.value === "tokens" ? null : target.value });
  addEventListener("beforeprint", () => viewName() === "topics" && topicsView.print());
  addEventListener("afterprint", () => byId("printed").replaceChildren());
}
draw({ reveals: !history.state && Object.values(state()).some(Boolean) });
history.replaceState({ isOurs: true }, "");
