// A table that sorts by any column. A long one shows its first rows, and the rest when asked.
import {button, fill, h, prose, setText, sign, styled} from "./dom.js";
import {percent} from "./format.js";
import {exploreGrid} from "./tip.js";

const firstRows = 10;

export class Table {
  #head = h("tr");
  #body = h("tbody");
  #more = button("", () => this.#toggle());
  #beyond = h("span.quiet");
  #data;
  #lead;
  #sorting = null;
  #whole = false;
  element;

  // lead(row) may give each row a first cell, such as a tick box.
  constructor(label, lead) {
    this.#lead = lead;
    const scroller = h(
      ".scroll",
      {tabindex: 0, role: "group", "aria-label": label},
      h("table", h("thead", this.#head), this.#body),
    );
    this.element = h(".tabular", scroller, h("p.more", this.#more, " ", this.#beyond));
  }

  // show keeps the order that the reader chose, so the live page can call it again.
  show(data) {
    if (JSON.stringify(data) === JSON.stringify(this.#data)) return this;
    if (!this.#data) {
      const heading = (name, i) =>
        h(
          "th",
          {scope: "col"},
          button(name, () => this.#sortBy(i)),
        );
      fill(this.#head, this.#lead && h("th", {scope: "col"}, "Compare"), data.columns.map(heading));
    }
    this.#data = data;
    this.#draw();
    return this;
  }

  #toggle() {
    this.#whole = !this.#whole;
    this.#draw();
  }

  #sortBy(column) {
    const direction = this.#sorting?.column === column ? -this.#sorting.direction : 1;
    this.#sorting = {column, direction};
    for (const [i, heading] of [...this.#head.querySelectorAll("th:has(button)")].entries()) {
      heading.ariaSort = i !== column ? null : direction > 0 ? "ascending" : "descending";
    }
    this.#draw();
  }

  #draw() {
    const {columns, rows, lanes, beyond = ""} = this.#data;
    const order = [...rows.keys()];
    if (this.#sorting) {
      const {column, direction} = this.#sorting;
      order.sort((a, b) => compareCells(rows[a][column], rows[b][column], direction));
    }
    const long = rows.length > firstRows + 2;
    const shown = long && !this.#whole ? order.slice(0, firstRows) : order;
    fill(
      this.#body,
      shown.map((i) =>
        h(
          "tr",
          this.#lead && labelled(h("td", this.#lead(i)), "Compare"),
          rows[i].map((data, column) => labelled(cell(data, lanes), columns[column])),
        ),
      ),
    );
    this.#more.hidden = !long;
    setText(
      this.#more,
      this.#whole ? `Show the first ${firstRows}` : `Show all ${rows.length.toLocaleString("en-US")}`,
    );
    fill(this.#beyond, prose(beyond));
  }
}

// labelled names a cell's column, for a screen too narrow for a row.
export function labelled(element, column) {
  element.dataset.column = column;
  return element;
}

// In a column of figures, a cell without one comes last either way.
function compareCells(a, b, direction) {
  if (a.order === undefined && b.order === undefined)
    return direction * a.text.localeCompare(b.text, "en", {numeric: true});
  if (a.order === undefined || b.order === undefined) return a.order === undefined ? 1 : -1;
  return direction * (a.order - b.order);
}

export function cell(data, lanes) {
  const bar =
    data.bar !== undefined &&
    styled(h(".bar", h("i"), data.even && h("u")), {"--share": data.bar, "--even": data.even ?? 0});
  return h(
    `td.${data.tone ?? ""}.${data.order === undefined ? "words" : "figure"}`,
    h("p", (data.tone !== "good" || !bar) && sign(data.tone), prose(data.text)),
    bar,
    data.reach && reach(data.reach, lanes),
    data.note && h("p.note", prose(data.note)),
  );
}

// reach has a cell for each shard, filled to the share of the queries that reach it.
function reach(shares, lanes) {
  const element = h(
    shares.length > 24 ? ".reach.dense" : ".reach",
    shares.map((share) => styled(h("i"), {"--share": share})),
  );
  exploreGrid(
    element,
    "The shards reached",
    () => [shares.length, 1],
    (lane) => [lanes[lane], `${percent(shares[lane])} of these queries reach it`],
  );
  return element;
}
