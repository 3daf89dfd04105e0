"use strict";
// Sorting, filtering, enlarging and copying. Without this script a page still shows everything.
const FIRST_ROWS = 20;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function compare(a, b) {
  const [x, y] = [a, b].map(text => parseFloat(text.replace(/^(at most|over) |,/g, "").replace(/−/g, "-").replace("∞", "Infinity")));
  if (isNaN(x) && isNaN(y)) return a.localeCompare(b, "en", {numeric: true});
  return isNaN(x) - isNaN(y) || x - y || 0;
}

function sortable(table, rows, show) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const onclick = () => {
      const way = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach(other => other.ariaSort = null);
      heading.ariaSort = way > 0 ? "ascending" : "descending";
      const text = row => row.cells[column].textContent;
      rows.sort((a, b) => (text(a) === "–") - (text(b) === "–") || way * compare(text(a), text(b)));
      table.tBodies[0].append(...rows);
      show();
    };
    heading.replaceChildren(element("button", {onclick}, heading.textContent));
  });
}

function enliven(box) {
  const table = box.querySelector("table"), rows = [...table.tBodies[0].rows];
  const names = [...table.tHead.rows[0].cells].map(cell => cell.textContent);
  for (const row of rows) [...row.cells].forEach((cell, column) => cell.dataset.name = names[column]);
  // A table that is wider than its place becomes a list of cards.
  const fit = () => {
    box.classList.remove("cards");
    box.classList.toggle("cards", box.scrollWidth > box.clientWidth);
  };
  let width, limit = FIRST_ROWS;
  new ResizeObserver(([{contentRect}]) => {
    if (width !== (width = contentRect.width)) requestAnimationFrame(fit);
  }).observe(box);
  const filter = element("input", {type: "search", placeholder: "words, or column=value"});
  const count = element("span", {role: "status"}), more = element("button", {}, "Show all");
  function show() {
    // Every word must occur in the row, and name=value must be a cell's whole value.
    const plain = text => text.toLowerCase().replace(/[,\s]/g, "").replace(/−/g, "-");
    const words = filter.value.replace(/\s*=\s*/g, "=").split(/\s+/).map(plain);
    const has = (cell, word) => word.includes("=") && word === plain(`${cell.dataset.name}=${cell.textContent}`)
      || plain(cell.textContent).includes(word);
    let found = 0;
    for (const row of rows) row.hidden = !words.every(word => [...row.cells].some(cell => has(cell, word))) || ++found > limit;
    count.textContent = `Showing ${Math.min(found, limit)} of ${found}${found < rows.length ? " matching" : ""} rows. `;
    more.hidden = found <= limit;
    fit();
  }
  if (rows.length > 3) sortable(table, rows, show);
  if (rows.length <= FIRST_ROWS) return fit();
  filter.oninput = show;
  more.onclick = () => { limit = Infinity; show(); };
  box.before(element("label", {className: "quiet"}, "Filter ", filter));
  box.after(element("p", {className: "quiet"}, count, more));
  show();
}

function enlarge(image) {
  const large = element("img", {src: image.src, alt: image.alt, width: Math.max(900, 1.4 * image.getAttribute("width"))});
  const dialog = element("dialog", {ariaLabel: "Enlarged figure", onclose: () => dialog.remove()});
  const close = element("button", {onclick: () => dialog.close()}, "Close");
  dialog.append(close, element("div", {tabIndex: 0}, large));
  document.body.append(dialog);
  dialog.showModal();
}

function reveal() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  for (let part = target; part; part = part.parentElement) if (part.tagName === "DETAILS") part.open = true;
  target?.scrollIntoView();
}

document.querySelectorAll(".table").forEach(enliven);
for (const image of document.querySelectorAll("figure img")) {
  image.onclick = () => enlarge(image);
  image.parentElement.querySelector("figcaption").append(" ", element("button", {onclick: image.onclick}, "Enlarge"));
}
for (const text of document.querySelectorAll(".copy")) {
  const button = element("button", {}, "Copy");
  button.onclick = () => {
    getSelection().selectAllChildren(text);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  text.after(element("p", {}, button));
}
addEventListener("hashchange", reveal);
reveal();
