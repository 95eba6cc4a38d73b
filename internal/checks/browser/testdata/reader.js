// Reads a page as a person would: by where things are drawn, and not by the data that they were drawn from.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const box = (element) => element.getBoundingClientRect();

function find(target) {
  const [selector, text] = target.split("|");
  const found = all(selector).find((element) => text === undefined || element.innerText.trim() === text);
  if (!found) throw new Error(`nothing is ${target}`);
  return found;
}

function pointIn(element, across) {
  element.scrollIntoView({block: "nearest", inline: "nearest"});
  const {left, top, width, height} = box(element);
  return {X: Math.round(left + across * width), Y: Math.round(top + height / 2)};
}

// tabsTo puts the focus two stops before an element, and returns how many presses of Tab should reach it.
function tabsTo(element) {
  const stops = all("button, input, select, summary, [tabindex]").filter(
    (stop) => stop.tabIndex >= 0 && stop.checkVisibility(),
  );
  const place = stops.indexOf(element);
  if (place < 0) return 0;
  const start = Math.max(place - 2, 0);
  stops[start].focus();
  return place - start;
}

// hiddenFigures lists the figures that are cut off, or that a bar lies over.
function hiddenFigures() {
  const cutOff = (element) => element.scrollWidth > element.clientWidth;
  const covered = (span) => box(span).bottom > box(span.nextSibling).top + 0.5;
  return [...all(".meter > span, .tiles li").filter(cutOff), ...all(".meter > span").filter(covered)]
    .filter((element) => element.checkVisibility())
    .map((element) => element.innerText);
}

// readMove gives the lanes that a migration's arrow runs between, and the ends of its outline from 0 to 1.
function readMove(move) {
  const field = box(move.closest(".field"));
  const pitch = field.height / all(".track", move.closest(".field")).length;
  const laneAt = (y) => Math.floor((y - field.top) / pitch);
  const outline = box(move);
  const arrow = box(move.querySelector("u"));
  const tail = arrow.top < outline.top ? arrow.top : arrow.bottom;
  return {
    Donor: laneAt(tail),
    Lane: laneAt(outline.top + outline.height / 2),
    Left: (outline.left - field.left) / field.width,
    Right: (outline.right - field.left) / field.width,
  };
}

// readStage gives each chunk, migration and split that is drawn.
function readStage() {
  for (const animation of document.getAnimations()) animation.finish();
  const field = box(find(".field"));
  const pitch = field.height / all(".track").length;
  const place = (element) => {
    const {left, right, top, height} = box(element);
    return {
      Lane: Math.floor((top + height / 2 - field.top) / pitch),
      Left: (left - field.left) / field.width,
      Right: (right - field.left) / field.width,
    };
  };
  return {
    Chunks: all(".chunk").map(place),
    Moves: all(".move.moved").map(readMove),
    Cuts: all(".cut").map(place),
    Lines: all(".log li").map((line) => line.firstChild.textContent),
  };
}

// readFilm reads the stage at each step.
function readFilm() {
  const slider = find(".slider input");
  return Array.from({length: Number(slider.max) + 1}, (_, step) => {
    slider.value = step;
    slider.dispatchEvent(new Event("input"));
    return readStage();
  });
}

// noteMoves keeps each migration that the live page draws from now on, in window.moves.
function noteMoves() {
  window.moves = [];
  new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [...change.addedNodes]);
    window.moves.push(...added.filter((node) => node.matches(".moved")).map(readMove));
  }).observe(find(".marks"), {childList: true});
}
