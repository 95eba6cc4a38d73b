"use strict";

// Each .player arrives drawn at its last step, and holds a film of all its steps (player.go).
// Text from the film reaches the page only as textContent.

const millisecondsPerStep = 400;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

function shape(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function phrase(name, text) {
  return Object.assign(document.createElement(name), { textContent: text });
}

function blocksOf(frame) {
  const blocks = [];
  for (let i = 0, column = 0; i < frame.blocks.length; i += 3) {
    column += frame.blocks[i];
    blocks.push({ column, width: frame.blocks[i + 1], lane: frame.blocks[i + 2], marks: Number(frame.marks?.[i / 3] ?? 0) });
  }
  return blocks;
}

// changedBlocks returns a step's blocks, each with the lane that its keys had a step before, and whether it begins at a new split.
function changedBlocks(frames, step) {
  const blocks = blocksOf(frames[step]);
  if (step === 0 || frames[step].thinned || frames[step - 1].thinned) return blocks;
  const before = blocksOf(frames[step - 1]);
  let i = 0;
  for (const block of blocks) {
    while (before[i + 1]?.column <= block.column) i++;
    block.split = before[i].column < block.column;
    const unchanged = before.some((old) => old.column === block.column && old.lane === block.lane);
    if (!unchanged && before[i].lane !== block.lane) block.cameFrom = before[i].lane;
  }
  return blocks;
}

function drawBlock(film, block, animated, columnsPerPixel) {
  const box = (y, width, height, attributes) =>
    shape("rect", { x: Math.min(block.column, film.columns - width), y, width, height, ...attributes });
  const fill = film.colours[block.lane];
  const wide = Math.max(block.width, film.thinnest);
  const inLane = box(film.lanesTop + block.lane * film.lanePitch, wide, film.laneThickness, { fill, "data-lane": block.lane });
  const shapes = [box(film.stripTop, block.width, film.stripHeight, { fill }), inLane];
  film.markTops.forEach((top, mark) => {
    if (block.marks & (1 << mark)) shapes.push(box(top, wide, film.markHeight, { class: "mark" }));
  });
  if (block.split) {
    const transform = `translate(${block.column - 1} ${film.lanesTop - 2}) scale(${columnsPerPixel} 1)`;
    shapes.push(shape("path", { class: "split", transform, d: "M0 0l-4-6h8z" }));
  }
  if (block.cameFrom !== undefined) {
    inLane.classList.add("moved");
    if (animated) {
      const from = `translateY(${(block.cameFrom - block.lane) * film.lanePitch}px)`;
      inLane.animate({ transform: [from, "none"] }, { duration: 0.8 * millisecondsPerStep, easing: "ease-in-out" });
    }
  }
  return shapes;
}

function describe(event) {
  const item = document.createElement("li");
  item.append(phrase("b", event.what), `: ${event.why} `, phrase("code", event.where ?? ""));
  return item;
}

function setUp(player) {
  const find = (selector) => player.querySelector(selector);
  const film = JSON.parse(find("script").textContent);
  const [slider, button, chunks] = [find("input"), find("button"), find(".chunks")];
  const last = film.frames.length - 1;
  const finalChunks = [...chunks.children]; // these have tooltips
  const cursors = player.closest(".timeline")?.querySelectorAll(".now") ?? [];
  let shown = last;
  let timer = 0;

  function show(step) {
    const frame = film.frames[step];
    const blocks = changedBlocks(film.frames, step);
    const animated = step === shown + 1 && !stillness.matches;
    const columnsPerPixel = film.columns / (find(".keys svg").clientWidth || film.columns);
    const atRest = step === last && blocks.every((block) => block.cameFrom === undefined && !block.split);
    chunks.replaceChildren(...(atRest ? finalChunks : blocks.flatMap((block) => drawBlock(film, block, animated, columnsPerPixel))));
    chunks.classList.toggle("crowded", blocks.length > film.columns / 8);
    player.querySelectorAll(".bar").forEach((bar, lane) => bar.setAttribute("width", `${frame.bars[lane] / 10}%`));
    player.querySelectorAll(".holding").forEach((label, lane) => (label.textContent = frame.holdings[lane]));
    for (const cursor of cursors) {
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${(100 * step) / last}%`);
      cursor.classList.toggle("shown", step < last);
    }
    slider.value = shown = step;
    find(".log").classList.add("in-use");
    find(".state").textContent = frame.state;
    find(".changes").textContent = frame.changes;
    find(".log ol").replaceChildren(...(frame.events ?? []).map(describe));
    slider.setAttribute("aria-valuetext", `${frame.state}. ${frame.changes}`);
  }

  function pause() {
    clearInterval(timer);
    timer = 0;
    button.textContent = "Play";
  }

  function play() {
    if (shown === last) show(0);
    button.textContent = "Pause";
    timer = setInterval(() => {
      show(shown + 1);
      if (shown === last) pause();
    }, millisecondsPerStep);
  }

  button.addEventListener("click", () => (timer ? pause() : play()));
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
  slider.setAttribute("aria-valuetext", film.frames[last].state);
  for (const part of player.querySelectorAll("[hidden]")) part.hidden = false;
}

document.querySelectorAll(".player").forEach(setUp);
