// What the views are made of. Text from the database only ever becomes text nodes.
import { WORDS } from "./words.js";

export const MISSING = "—";

// All that a view depends on is in the link: #/view?name=value.
export function route() {
  const [view, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: view || "studies", ...Object.fromEntries(new URLSearchParams(query)) };
}

const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));
export const language = () => route().lang ?? (navigator.language.startsWith("zh") ? "zh" : "en");
export const address = ({ view, ...values }) => `#/${view}?${queryOf({ lang: language(), ...values })}`;
export const go = (changes) => (location.hash = address({ ...route(), ...changes }));

export function say(key, ...blanks) {
  const text = WORDS[key][language() === "zh" ? 1 : 0];
  return text.replace(/\{(\d)\}/g, (_, place) => blanks[place]);
}

// Its status is HTTP's, or 0 if no answer came.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function get(path, values = {}) {
  const headers = { Authorization: `Bearer ${localStorage.token}` };
  const unreachable = () => Promise.reject(new Refusal(0, say("unreachable")));
  const response = await fetch(`api/${path}?${queryOf(values)}`, { headers }).catch(unreachable);
  const body = await response.json().catch(unreachable);
  if (!response.ok) throw new Refusal(response.status, body.error);
  return body;
}

// A name that starts with "on" takes a function. Children that are false or null are left out.
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (value !== false && value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

export const code = (text) => element("code", {}, text);
export const link = (text, target, isCurrent = false) =>
  element("a", { href: address(target), "aria-current": isCurrent && "page" }, text);
export const controls = (...children) => element("div", { class: "controls" }, children);
export const heading = (key) => element("h2", {}, say(key));
export const remark = (key, ...blanks) =>
  element("p", { class: "faint" }, say(key, ...blanks).split("`").map((part, i) => (i % 2 ? code(part) : part)));

const TONES = {
  good: ["ok", "confirmed", "current", "keep", "running", "working", "added"],
  doubtful: ["too_slow", "unconfirmed", "stale", "inferred", "slower", "cancelling", "changed"],
  plain: ["baseline", "original", "same", "idle", "removed"],
};
export function badge(key, text = say(key)) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(key)) ?? "bad";
  return element("span", { class: `badge ${tone}` }, text);
}

// A column is its title, a function from a row to its cell, and "n" if it holds numbers.
export function table(rows, columns, ifEmpty = "nothing") {
  if (rows.length === 0) return remark(ifEmpty);
  const head = element("tr", {}, columns.map(([title, , kind]) => element("th", { class: kind }, title)));
  const cells = (row) => columns.map(([, cell, kind]) => element("td", { class: kind }, cell(row)));
  const body = element("tbody", {}, rows.map((row) => element("tr", {}, cells(row))));
  return element("div", { class: "table" }, element("table", {}, element("thead", {}, head), body));
}

// `options` are pairs of a value and its text.
export function chooser(key, options, chosen, onChoice) {
  const items = options.map(([value, text]) => element("option", { value, selected: value === chosen }, text));
  const onchange = (event) => onChoice(event.target.value);
  return element("label", {}, say(key), element("select", { name: key, onchange }, items));
}

export function time(us) {
  if (!us) return MISSING;
  const [scale, unit] = us >= 1e6 ? [1e6, "s"] : us >= 1e3 ? [1e3, "ms"] : [1, "us"];
  return `${us / scale >= 1e4 ? Math.round(us / scale) : (us / scale).toPrecision(4)} ${unit}`;
}

export function duration(seconds) {
  if (seconds === null) return MISSING;
  const whole = Math.round(seconds);
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  return `${Math.floor(whole / 3600)}:${two(whole / 60)}:${two(whole)}`;
}

export const ratio = (value) => (value ? `${value.toFixed(2)}×` : MISSING);
export const count = (number) => number.toLocaleString("en");
export const pairs = (values) => Object.entries(values ?? {}).map(([name, value]) => `${name}=${value}`).join(" ");
// In the reader's time zone. Swedish writes it as 2026-03-01 09:30:00.
export const date = (utc) => new Date(utc).toLocaleString("sv");
export const short = (id) => id.slice(0, 8);
