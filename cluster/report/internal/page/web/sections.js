// The parts of a report: findings, tiles and sections.
import {chart} from "./chart.js";
import {comparison} from "./compare.js";
import {copyButton, h, prose, sign} from "./dom.js";
import {film} from "./film.js";
import {Table} from "./table.js";

const firstAssumptions = 3;

export function findings({findings: list = [], firstFindings = 3}) {
  const part = (name, text) => h(".part", h("h2", name), h("p", prose(text)));
  const finding = (f) =>
    h(
      `article.finding.${f.tone ?? ""}`,
      h(".part", h("h2", "What happened"), h("p", sign(f.tone), h("b", prose(f.what)))),
      part("Why", f.why),
      part("What to do", f.do),
      f.command && code(f.command),
      f.example && h("p.example.quiet", "For example: ", h("code", f.example), " ", f.origin),
    );
  return list.length > 0 && h(".findings", folded(list.map(finding), firstFindings, "findings"));
}

export function assumptions(list = []) {
  const paragraphs = list.map((sentence) => h("p", prose(sentence)));
  return (
    list.length > 0 &&
    h("aside.assumptions", h("h2", "Keep in mind"), h("div", folded(paragraphs, firstAssumptions, "notes")))
  );
}

// folded shows the first few elements, and the others when asked.
function folded(elements, first, noun) {
  if (elements.length <= first + 1) return elements;
  return [
    elements.slice(0, first),
    h("details", h("summary", `${elements.length - first} more ${noun}`), elements.slice(first)),
  ];
}

export function tiles(list = []) {
  return (
    list.length > 0 &&
    h(
      "ul.tiles",
      list.map((tile) =>
        h(
          `li.${tile.tone ?? ""}`,
          h("b", tile.value, " ", sign(tile.tone)),
          h("span", tile.name),
          h("small", tile.remark),
        ),
      ),
    )
  );
}

function code(text) {
  return h(
    ".code",
    h("pre", {tabindex: 0}, text),
    copyButton("Copy", () => text),
  );
}

export function section(data) {
  const body = [
    data.lead && h("p.lead", prose(data.lead)),
    data.film && film(data.film),
    data.charts &&
      h(
        ".charts",
        data.charts.map((each) => chart(each)),
      ),
    data.table && new Table(data.title).show(data.table).element,
    data.comparison && comparison(data.comparison),
    data.sentences &&
      h(
        "ul.sentences",
        data.sentences.map((sentence) => h("li", prose(sentence))),
      ),
    data.code && code(data.code),
  ];
  const title = h("h2", prose(data.title));
  return data.folded ? h("details.card", h("summary", title), body) : h("section.card", title, body);
}
