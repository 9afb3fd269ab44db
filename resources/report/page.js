// Makes a table sort by a click on a header, and filter by words. The page reads without it.
"use strict";

// A browser takes seconds to lay out thousands of rows, so they come as the reader scrolls.
const ROWS_AT_ONCE = 500;
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const isMissing = (text) => text === "" || text === "—";
const textsOf = (row) => Array.from(row.cells, (cell) => cell.textContent.toLowerCase());

function sortBy(rows, header) {
  const direction = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.ariaSort = direction > 0 ? "ascending" : "descending";
  const number = (text) => parseFloat(text.replace(">", ""));
  const compare = header.classList.contains("n") ? (a, b) => number(a) - number(b) : collator.compare;
  const column = header.cellIndex;
  rows.sort((first, second) => {
    const [a, b] = [first.texts[column], second.texts[column]];
    return isMissing(a) - isMissing(b) || direction * compare(a, b);
  });
}

// The rows that hold every word. The word `name=value` asks for that value in that column.
function filtered(rows, names, query) {
  const tests = query.toLowerCase().split(/\s+/).map((word) => {
    const column = names.findIndex((name) => word.startsWith(`${name}=`));
    if (column < 0) return (texts) => texts.some((text) => text.includes(word));
    return (texts) => texts[column] === word.slice(names[column].length + 1);
  });
  return rows.filter(({ texts }) => tests.every((test) => test(texts)));
}

function enliven(frame) {
  const headers = frame.querySelector("thead tr");
  const body = frame.querySelector("tbody");
  const rows = Array.from(body.rows, (element) => ({ element, texts: textsOf(element) }));
  const input = document.createElement("input");
  const count = document.createElement("output");
  let chosen = rows;

  const showMore = () => {
    const next = chosen.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE);
    body.append(...next.map(({ element }) => element));
  };
  const show = () => {
    chosen = filtered(rows, textsOf(headers), input.value);
    count.value = `${chosen.length} / ${rows.length}`;
    body.replaceChildren();
    showMore();
  };
  for (const header of headers.cells) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    header.addEventListener("click", () => {
      sortBy(rows, header);
      show();
    });
  }
  frame.addEventListener("scroll", () => {
    if (frame.scrollTop + 3 * frame.clientHeight > frame.scrollHeight) showMore();
  });
  input.type = "search";
  input.placeholder = input.ariaLabel = frame.dataset.filter;
  input.addEventListener("input", show);
  frame.before(input, count);
  show();
}

document.documentElement.classList.add("loading");
document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".interactive").forEach(enliven);
  document.documentElement.classList.remove("loading");
});
