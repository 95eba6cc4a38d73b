// Draws a saved report from the content that is embedded in it.
import {fill, h, prose, sign} from "./dom.js";
import {assumptions, findings, section, tiles} from "./sections.js";

const report = JSON.parse(document.getElementById("content").textContent);

fill(document.querySelector("h1"), sign(report.tone), prose(report.headline));
document.querySelector("header").append(h("p.quiet", prose(report.setting?.join(" "))));
document
  .querySelector("main")
  .append(
    h(
      ".content",
      findings(report),
      assumptions(report.assumptions),
      tiles(report.tiles),
      report.sections?.map(section),
    ),
  );
