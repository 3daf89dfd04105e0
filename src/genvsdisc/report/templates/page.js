"use strict";
// Sorting, filtering, enlarging and copying. Without this script a page still shows each table's first rows.
const FIRST_ROWS = 20, MORE_ROWS = 500;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const plain = text => text.toLowerCase().replace(/−/g, "-").replace(/[_\s]+/g, " ").trim();
const numeric = text => parseFloat(plain(text).replace(/^(at most|over) |,/g, "").replace("∞", "Infinity"));
const isNumber = text => /^[-+]?[\d,]*\.?\d+(e[-+]?\d+)?%?$/.test(plain(text));

function compare(a, b) {
  const [x, y] = [a, b].map(numeric);
  if (isNaN(x) && isNaN(y)) return a.localeCompare(b, "en", {numeric: true});
  return isNaN(x) - isNaN(y) || x - y || 0;
}

// A cell's test: < and > compare numbers, = takes a number or the whole text, and otherwise a part of it will do.
function condition(operator, value) {
  const x = numeric(value), text = plain(value).replace(/^["']|["']$/g, "");
  if (!text) return () => true;
  if (!operator) return cell => plain(cell).includes(text) || isNumber(value) && numeric(cell) === x;
  if (operator === "=") return cell => plain(cell) === text || isNumber(value) && numeric(cell) === x;
  if (isNaN(x)) throw new RangeError(`Write a number after ${operator}.`);
  return {"<": cell => numeric(cell) < x, "<=": cell => numeric(cell) <= x, ">": cell => numeric(cell) > x, ">=": cell => numeric(cell) >= x}[operator];
}

// The tests of a row for words, followed by any number of conditions such as "higher in=BL q-value<0.05".
function search(query, names, rows) {
  const spelt = name => plain(name).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/[- ]/g, "[- ]?");
  const column = name => names.findIndex(own => new RegExp(`^${spelt(own)}$`).test(name));
  const choices = names.map(spelt).sort((a, b) => b.length - a.length).join("|");
  const [words, ...parts] = plain(query).split(new RegExp(`(?:^| and |[,;]? )(${choices}) ?(<=|>=|==?|<|>) ?`));
  const tests = [], free = words.split(" ");
  for (let i = 0; i < parts.length; i += 3) {
    const at = column(parts[i]), operator = parts[i + 1].replace("==", "="), value = parts[i + 2].split(" ");
    // The value is the longest run of words that a cell has. Those after it are sought anywhere.
    const test = length => condition(operator, value.slice(0, length).join(" "));
    let length = operator === "=" ? value.length : 1;
    while (length > 1 && !rows.map(row => row[at]).some(test(length))) length--;
    const holds = test(length);
    tests.push(row => holds(row[at]));
    free.push(...value.slice(length));
  }
  for (const word of free.filter(Boolean)) {
    const holds = condition("", word);
    if (/[<=>]/.test(word) && !rows.some(row => row.some(holds))) throw new RangeError(`Name a column before ${word.match(/[<=>]/)}: ${names.join(", ")}.`);
    tests.push(row => row.some(holds));
  }
  return tests;
}

function enliven(box) {
  const table = box.querySelector("table"), headings = [...table.tHead.rows[0].cells], names = headings.map(cell => cell.textContent);
  const rows = [...table.tBodies[0].rows].map(row => [...row.cells].map(cell => cell.textContent));
  for (const row of JSON.parse(box.querySelector("script")?.textContent ?? "[]")) rows.push(row);
  const absent = Math.max(0, box.dataset.total - rows.length);
  // A table that is wider than its place becomes a list of cards.
  const fit = () => {
    box.classList.remove("cards");
    box.classList.toggle("cards", box.scrollWidth > box.clientWidth);
  };
  let width, limit = FIRST_ROWS;
  new ResizeObserver(([{contentRect}]) => {
    if (width !== (width = contentRect.width)) requestAnimationFrame(fit);
  }).observe(box);
  const filter = element("input", {type: "search", placeholder: "words, column=value or column<number", oninput: show});
  const count = element("span", {role: "status"}), more = element("button", {onclick: () => { limit += MORE_ROWS; show(); }});
  function show() {
    let found;
    try {
      const tests = search(filter.value, names, rows);
      found = rows.filter(row => tests.every(test => test(row)));
    } catch (error) {
      count.textContent = `Not filtered. ${error.message} `;
      return;
    }
    table.tBodies[0].replaceChildren(...found.slice(0, limit).map(row => element("tr", {}, ...row.map((text, at) => {
      const cell = element("td", {className: text.length > 28 ? "long" : ""}, text);
      cell.dataset.name = names[at];
      return cell;
    }))));
    const shown = `Showing ${Math.min(found.length, limit)} of ${found.length.toLocaleString("en")}${found.length < rows.length ? " matching" : ""} rows`;
    count.textContent = !absent ? `${shown}. ` : `${found.length ? shown : "No match"} on this page. The file has ${absent.toLocaleString("en")} further rows, which were not searched. `;
    more.hidden = found.length <= limit;
    more.textContent = found.length > limit + MORE_ROWS ? "Show more" : "Show all";
    fit();
  }
  if (rows.length > 3) headings.forEach((heading, column) => {
    const onclick = () => {
      const way = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach(other => other.ariaSort = null);
      heading.ariaSort = way > 0 ? "ascending" : "descending";
      rows.sort((a, b) => (a[column] === "–") - (b[column] === "–") || way * compare(a[column], b[column]));
      show();
    };
    heading.replaceChildren(element("button", {onclick}, heading.textContent));
  });
  if (rows.length > FIRST_ROWS) {
    // A column with a few values gets a menu, which writes its condition into the search box.
    const menus = names.flatMap((name, at) => {
      const values = [...new Set(rows.map(row => row[at]))].filter(Boolean).sort(compare);
      if (values.length < 2 || values.length > 12) return [];
      let written = "";
      const menu = element("select", {ariaLabel: name}, element("option", {value: ""}, `${name}: any`), ...values.map(value => element("option", {}, value)));
      menu.onchange = () => {
        filter.value = `${filter.value.replace(written, "").trim()} ${written = menu.value && `${name}=${menu.value}`}`.trim();
        show();
      };
      return [menu];
    });
    box.before(element("div", {className: "controls quiet"}, element("label", {}, "Filter ", filter), ...menus));
    box.after(element("p", {className: "quiet"}, count, more));
  }
  show();
}

// An enlargement is an entry in the history, so that Back closes it.
function enlarge(image) {
  const dialog = element("dialog", {ariaLabel: "Enlarged figure"});
  dialog.onclose = () => {
    dialog.remove();
    if (history.state === "enlarged") history.back();
  };
  const large = element("img", {src: image.currentSrc, alt: image.alt, width: image.naturalWidth});
  dialog.append(element("button", {onclick: () => dialog.close()}, "Close"), element("div", {tabIndex: 0}, large));
  document.body.append(dialog);
  dialog.showModal();
  history.pushState("enlarged", "");
}

function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  for (let part = target; part; part = part.parentElement) if (part.tagName === "DETAILS") part.open = true;
  target?.querySelectorAll("td > details").forEach(part => part.open = target.tagName === "TR");
  target?.scrollIntoView();
}

document.querySelectorAll(".table").forEach(enliven);
for (const image of document.querySelectorAll("figure img")) {
  image.onclick = () => enlarge(image);
  image.closest("figure").querySelector("figcaption").append(" ", element("button", {onclick: image.onclick}, "Enlarge"));
}
for (const text of document.querySelectorAll(".copy")) {
  const button = element("button", {}, "Copy");
  button.onclick = () => {
    getSelection().selectAllChildren(text);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  text.after(element("p", {}, button));
}
for (const link of document.querySelectorAll("a[href^='#']")) link.onclick = () => reveal(link.hash);
addEventListener("popstate", () => document.querySelector("dialog")?.close());
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
