// Shows the view that the link names, and keeps it up to date.
import { Refusal, address, element, language, link, remark, route, say } from "./parts.js";
import { VIEWS } from "./views.js";

const PAUSE_MS = 2000;
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
let newestDrawing = 0;

function signOut(event) {
  event.preventDefault();
  localStorage.removeItem("token");
  draw();
}

function drawHeader() {
  const here = route();
  const isChinese = language() === "zh";
  document.documentElement.lang = isChinese ? "zh-CN" : "en";
  document.title = [here.study, "tuner"].filter(Boolean).join(" · ");
  const header = element("header", {},
    element("a", { class: "name", href: address({ view: "studies" }) }, "tuner"),
    ["studies", "fleet"].map((view) => link(say(view), { view }, view === here.view)),
    element("span", { class: "gap" }),
    link(say("other_language"), { ...here, lang: isChinese ? "en" : "zh" }),
    localStorage.token && element("a", { href: "", onclick: signOut }, say("sign_out")));
  const old = document.querySelector("header");
  if (!old.isEqualNode(header)) old.replaceWith(header);
}

function signInBlocks(wasRefused) {
  const onsubmit = (event) => {
    event.preventDefault();
    localStorage.token = event.target.elements.token.value.trim();
    draw();
  };
  return [
    element("h1", {}, say("sign_in")),
    remark("token_wanted"),
    wasRefused && element("p", { class: "error" }, say("token_wrong")),
    element("form", { class: "controls", onsubmit },
      // A password manager files the token under this name.
      element("input", { hidden: "", autocomplete: "username", value: "tuner" }),
      element("input", { id: "token", type: "password", autocomplete: "current-password", required: "", pattern: "\\s*[!-~]+\\s*", "aria-label": say("token") }),
      element("button", {}, say("sign_in"))),
  ];
}

// Each block has a place of its own. One that has not changed is left alone, and so is one that the
// reader is using, so that no refresh takes away a selection or a half-typed word.
function put(place, block, isRefresh) {
  const old = place.firstChild;
  const used = document.activeElement;
  const isInUse = old?.contains(used) && (isRefresh ? used.matches("input, select") : used.id === "filter" && block?.id === "filter");
  if (!isInUse && !(block && old?.isEqualNode(block))) place.replaceChildren(block || "");
}

async function show(blocks, isRefresh, isCurrent) {
  while (main.children.length < blocks.length) main.append(element("div"));
  while (main.children.length > blocks.length) main.lastChild.remove();
  await Promise.all(blocks.map(async (block, i) => {
    if (block instanceof Promise && !isRefresh) main.children[i].replaceChildren();
    const ready = block instanceof Promise ? await block : block;
    if (isCurrent()) put(main.children[i], ready, isRefresh);
  }));
}

async function draw(isRefresh = false) {
  const drawing = ++newestDrawing;
  const isCurrent = () => drawing === newestDrawing;
  const started = performance.now();
  drawHeader();
  if (!localStorage.token) return show(signInBlocks(false), false, isCurrent);
  try {
    const here = route();
    const blocks = VIEWS.has(here.view) ? await VIEWS.get(here.view)(here) : [remark("no_such_view")];
    if (!isCurrent()) return;
    trouble.hidden = true;
    const shown = show(blocks, isRefresh, isCurrent);
    main.dataset.shows = location.hash;
    await shown;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (!isCurrent()) return;
    if (error.status === 401) {
      localStorage.removeItem("token");
      drawHeader();
      return show(signInBlocks(true), false, isCurrent);
    }
    if (error.status !== 0) return show([element("p", { class: "error" }, error.message)], false, isCurrent);
    trouble.textContent = error.message;
    trouble.hidden = false;
  }
  // A view that is costly for the server is asked for less often.
  const refresh = () => isCurrent() && (document.hidden ? setTimeout(refresh, PAUSE_MS) : draw(true));
  setTimeout(refresh, Math.max(PAUSE_MS, 4 * (performance.now() - started)));
}

function follow() {
  // The token leaves the address at once, so that no shared link holds it.
  if (location.hash.startsWith("#token=")) {
    localStorage.token = location.hash.slice("#token=".length);
    history.replaceState(null, "", "#/studies");
  }
  draw();
}

addEventListener("hashchange", follow);
follow();
