// The audit of an application's traffic, as it grows.
import {h, prose, reconcile, redraw, sign} from "./dom.js";
import {assumptions, findings, tiles} from "./sections.js";
import {Table} from "./table.js";

export class Audit {
  #headline = h("h2");
  #findings = h("");
  #assumptions = h("");
  #tiles = h("");
  #sections = h(".content");
  #tables = new Map(); // by title; each keeps the order that the reader chose
  element = h(".content.audit", this.#headline, this.#findings, this.#assumptions, this.#tiles, this.#sections);

  show({watch: {audit}}) {
    this.element.hidden = !audit;
    if (!audit) return;
    redraw(this.#headline, audit.headline, () => [sign(audit.tone), prose(audit.headline)]);
    redrawKeepingOpen(this.#findings, audit.findings, () => findings(audit));
    redrawKeepingOpen(this.#assumptions, audit.assumptions, assumptions);
    redraw(this.#tiles, audit.tiles, tiles);
    reconcile(
      this.#sections,
      audit.sections ?? [],
      (section) => section.title,
      ({title, lead}) => {
        this.#tables.set(title, new Table(title));
        return h("section.card", h("h2", title), h("p.lead", prose(lead)), this.#tables.get(title).element);
      },
      (_, {title, table}) => this.#tables.get(title).show(table),
    );
  }
}

function redrawKeepingOpen(element, list, draw) {
  const wasOpen = element.querySelector("details")?.open;
  redraw(element, list, draw);
  if (wasOpen) element.querySelector("details")?.setAttribute("open", "");
}
