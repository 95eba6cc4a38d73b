// Plays the frames of a saved report on the stage. The address names the step, so a step can be linked to.
import {chart} from "./chart.js";
import {button, copyButton, h, prose, setText, styled} from "./dom.js";
import {Log} from "./log.js";
import {Stage} from "./stage.js";

const stepTime = 600; // milliseconds, at the usual speed
const speeds = [0.25, 0.5, 1, 2];

export function film({scene, opening, caption, charts = []}) {
  const {frames} = scene;
  const last = frames.length - 1;
  const stage = new Stage();
  const log = new Log(stage);
  const when = h("b.when");
  const summary = h("span.summary");
  const slider = h("input", {
    type: "range",
    min: 0,
    max: last,
    "aria-label": "Step",
    input: () => goTo(slider.valueAsNumber),
  });
  const play = button("Play", () => (timer ? pause() : start()), {class: "primary play"});
  const speed = h(
    "select",
    {"aria-label": "Speed"},
    speeds.map((n) => h("option", {value: n, selected: n === 1}, `${n}×`)),
  );
  const controls = h(
    ".transport",
    play,
    button("‹", () => goTo(step - 1), {"aria-label": "Step back"}),
    button("›", () => goTo(step + 1), {"aria-label": "Step forward"}),
    h(".slider", eventMarks(frames), slider),
    speed,
    copyButton("Copy link", () => new URL(`#step=${step}`, location).href),
  );
  const element = h(
    ".film",
    last > 0 && controls,
    stage.element,
    h("p.quiet.caption", prose(caption)),
    h(".happenings", {hidden: last === 0}, h("p", when, " ", summary), log.element),
    h(
      ".charts",
      charts.map((data) => chart(data, goTo)),
    ),
  );
  styled(log.element, {"--entries": mostEvents(frames)});
  let step;
  let timer = null;

  function show(next, over = stepTime / speed.value) {
    step = Math.max(0, Math.min(next, last));
    const frame = frames[step];
    stage.show(scene, frame, frame.events ?? []);
    stage.send(frame, over);
    log.show(frame.events ?? []);
    setText(when, `Step ${step} of ${last}, ${frame.when}.`);
    setText(summary, frame.summary ?? "");
    slider.value = step;
    slider.ariaValueText = when.textContent;
    styled(element, {"--step": step});
  }

  function goTo(next) {
    show(next);
    pause();
  }

  function start() {
    setText(play, "Pause");
    show(step === last || step === opening ? 0 : step + 1);
    timer = setTimeout(advance, stepTime / speed.value);
  }

  function advance() {
    show(step + 1);
    if (step === last) pause();
    else timer = setTimeout(advance, stepTime / speed.value);
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
    setText(play, "Play");
    history.replaceState(null, "", `#step=${step}`);
  }

  const linkedStep = () => Number(/^#step=(\d+)$/.exec(location.hash)?.[1] ?? opening);
  if (last > 0) addEventListener("hashchange", () => goTo(linkedStep()));
  show(linkedStep(), 3000);
  return element;
}

function mostEvents(frames) {
  return Math.max(1, ...frames.map((frame) => frame.events?.length ?? 0));
}

// eventMarks puts a tick over each step, as tall as its events are many. A failure or a jumbo flag is marked apart.
function eventMarks(frames) {
  const most = mostEvents(frames);
  return h(
    ".event-marks",
    {"aria-hidden": "true"},
    frames.map(
      ({events}, step) =>
        events &&
        styled(h(events.some((event) => event.tone === "bad") ? "i.bad" : "i"), {
          "--at": step / (frames.length - 1),
          "--share": events.length / most,
        }),
    ),
  );
}
