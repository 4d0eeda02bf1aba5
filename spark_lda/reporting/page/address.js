// The page's one state is its address, such as report.html#topics=bus&topic=3.
// Whatever the reader does changes the address, and the page is drawn from that.

const PREFERENCES = ["sort", "relevance"]; // These last until the reader changes them.

const parsed = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));
const state = () => parsed(location.hash);

function address(values) {
  return "#" + new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));
}

// Changes the address, and not the page. It is no step for Back.
function note(changes) {
  history.replaceState({ isOurs: true }, "", address({ ...state(), ...changes }));
}

// Takes a step that Back retraces. With `replaces`, it amends the last one.
function go(values, { replaces = false, ...manner } = {}) {
  const preferences = Object.fromEntries(PREFERENCES.map((name) => [name, state()[name]]));
  const target = address({ ...values, ...preferences, ...values });
  const isNew = !replaces && target !== address(state());
  history[isNew ? "pushState" : "replaceState"]({ isOurs: true }, "", target);
  dispatchEvent(new CustomEvent("statechange", { detail: manner }));
}

addEventListener("click", (event) => {
  const target = event.target.closest("a[href^='#']");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(parsed(target.getAttribute("href")), { reveals: !target.closest("#tabs") });
});

// On Back, the browser restores the scroll position. An address that was typed in has none.
addEventListener("popstate", (event) => {
  history.replaceState({ isOurs: true }, "");
  dispatchEvent(new CustomEvent("statechange", { detail: { reveals: !event.state } }));
});
