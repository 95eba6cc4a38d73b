// Draws a value for each row and step: as bars in a lane for each shard or, where rows are thin, as shades.
import {colourOf, h, prose, styled, svg} from "./dom.js";
import {bytes, percent} from "./format.js";
import {exploreGrid} from "./tip.js";

const shades = 6;
const barredLanes = 12;
const formats = {bytes, share: percent};

// chart returns a figure. A click, or Enter, calls pick with the step that is pointed at.
export function chart(data, pick) {
  const names = data.bands ?? data.lanes.map((lane) => lane.name);
  const barred = !data.bands && names.length <= barredLanes;
  const format = formats[data.unit];
  const steps = data.values.length;
  const drawing = svg(
    "svg",
    {viewBox: `0 0 ${steps} ${names.length}`, preserveAspectRatio: "none"},
    barred ? bars(data) : shaded(data),
  );
  const plot = h(".plot", drawing, pick && h(".now"));
  const grid = exploreGrid(
    plot,
    data.title,
    () => [steps, names.length],
    (step, row) => [data.values[step] ? format(data.values[step][row]) : "None", names[row], data.steps[step]],
  );
  if (pick) {
    plot.addEventListener("click", () => pick(grid.column()));
    plot.addEventListener("keydown", (event) => event.key === "Enter" && pick(grid.column()));
  }
  const rows = data.bands ? ["high keys", "low keys"] : barred ? names : [names[0], names.at(-1)];
  const figure = h(
    `figure.chart.${barred ? "barred" : "shaded"}`,
    h("figcaption", h("b", data.title), " ", h("span.quiet", prose(data.lead))),
    h(
      ".rows",
      rows.map((name) => h("span", name)),
    ),
    plot,
    h(
      ".scale",
      h("span", data.steps[0]),
      barred ? h("span", `full lane: ${format(data.peak)}`) : legend(data, format),
      h("span", data.steps.at(-1)),
    ),
  );
  return styled(figure, {"--rows": names.length, "--steps": steps});
}

function bars({lanes, values, peak}) {
  return lanes.map((lane, row) => {
    const floor = row + 0.92;
    const heights = values.map((step) => (step?.[row] ? Math.max((0.84 * step[row]) / peak, 0.04) : 0));
    const outline = heights.map((height, step) => `V${(floor - height).toFixed(3)}H${step + 1}`).join("");
    return [
      svg("rect", {class: "ground", y: row + 0.08, width: values.length, height: 0.84}),
      styled(svg("path", {d: `M0 ${floor}${outline}V${floor}z`}), {fill: colourOf(lane)}),
    ];
  });
}

// A share's shade deepens with each doubling from a thirty-second up, alike on every chart.
function shadeOf(value, {unit, peak}) {
  const shade = unit === "share" ? shades + 1 + Math.floor(Math.log2(value)) : Math.ceil((value / peak) * shades);
  return Math.min(Math.max(shade, 1), shades);
}

function shadeColour(shade, {unit}) {
  return unit === "share"
    ? `var(--heat${shade})`
    : `color-mix(in srgb, var(--accent) ${(100 * shade) / shades}%, transparent)`;
}

function shaded(data) {
  const paths = Array(shades + 1).fill("");
  for (const [step, column] of data.values.entries()) {
    for (const [row, value] of (column ?? []).entries()) {
      if (value > 0) paths[shadeOf(value, data)] += `M${step} ${row}h1v1h-1z`;
    }
  }
  return paths.map((d, shade) => d && styled(svg("path", {d}), {fill: shadeColour(shade, data)}));
}

function legend(data, format) {
  const swatches = Array.from({length: shades}, (_, i) => styled(h("i"), {background: shadeColour(i + 1, data)}));
  return h("span.swatches", "little", swatches, data.unit === "share" ? "over half" : format(data.peak));
}
