// Ranks some choices, and sets up to three side by side with only what differs between them.
import {chart} from "./chart.js";
import {fill, h, prose} from "./dom.js";
import {Table, cell, labelled} from "./table.js";

const mostCompared = 3;
const shortNote = 40; // letters that fit a third of a phone's screen

export function comparison({ranking, choices, opening}) {
  let picked = [...opening]; // the latest last
  const boxes = choices.map((choice, i) =>
    h("input", {
      type: "checkbox",
      "aria-label": `Compare ${choice.name}`,
      change: (event) => {
        picked = event.target.checked ? [...picked, i].slice(-mostCompared) : picked.filter((other) => other !== i);
        draw();
      },
    }),
  );
  const view = h(".side-by-side");

  function draw() {
    for (const [i, box] of boxes.entries()) box.checked = picked.includes(i);
    fill(view, sideBySide(picked.toSorted((a, b) => a - b).map((i) => choices[i])));
  }

  draw();
  return h(".comparison", new Table("The ranking", (i) => boxes[i]).show(ranking).element, view);
}

function sideBySide(choices) {
  if (choices.length === 0) return h("p.quiet", "Tick two or three keys to see how they differ.");
  const names = [...new Set(choices.flatMap((choice) => choice.facts.map((fact) => fact.name)))];
  const factsNamed = (name) => choices.map((choice) => choice.facts.find((fact) => fact.name === name) ?? {text: "–"});
  const differs = (name) =>
    choices.length === 1 || new Set(factsNamed(name).map((fact) => fact.class ?? fact.text)).size > 1;
  const alike = names.filter((name) => !differs(name));
  const table = (rows, label) =>
    h(
      ".scroll",
      {tabindex: 0, role: "group", "aria-label": label},
      h(
        "table",
        h(
          "thead",
          h(
            "tr",
            h("td"),
            choices.map((choice) => h("th", {scope: "col"}, prose(choice.name))),
          ),
        ),
        h(
          "tbody",
          rows.map((name) =>
            h(
              factsNamed(name).some((fact) => fact.note?.length > shortNote) ? "tr.wordy" : "tr",
              h("th", {scope: "row"}, prose(name)),
              factsNamed(name).map((fact, i) => labelled(cell(fact), choices[i].name)),
            ),
          ),
        ),
      ),
    );
  return [
    h("h3", choices.length === 1 ? "All that is known of it" : "Where they differ"),
    alike.length < names.length ? table(names.filter(differs), "Differences") : h("p", "Nowhere."),
    alike.length > 0 &&
      h("details", h("summary", `They are alike in ${alike.length} other ways`), table(alike, "Likenesses")),
    h(
      ".portraits",
      choices.map(
        (choice) =>
          choice.charts &&
          h(
            ".portrait",
            h("h3", prose(choice.name)),
            choice.charts.map((data) => chart(data)),
          ),
      ),
    ),
  ];
}
