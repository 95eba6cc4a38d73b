// Gives the value of anything drawn: on hover, on a tap, and to the keyboard.
import {fill, h, prose, styled} from "./dom.js";
import {clamp} from "./format.js";

const bubble = document.body.appendChild(h(".tip", {role: "status", hidden: true}));
const describers = new WeakMap();
let described = null;

// tip gives an element lines of text, which describe() makes when they are wanted. The first is a heading.
export function tip(element, describe) {
  describers.set(element, describe);
  return element;
}

function show(element) {
  described?.classList.remove("described");
  described = element;
  const lines = element && describers.get(element)();
  bubble.hidden = !lines;
  if (!lines) return;
  element.classList.add("described");
  fill(
    bubble,
    lines.filter(Boolean).map((line) => h("p", prose(line))),
  );
  const box = element.getBoundingClientRect();
  const {offsetWidth: width, offsetHeight: height} = bubble;
  const left = clamp(box.left + box.width / 2 - width / 2, 6, document.documentElement.clientWidth - width - 6);
  const top = box.top > height + 14 ? box.top - height - 8 : box.bottom + 8;
  styled(bubble, {left: `${left}px`, top: `${top}px`});
}

// refreshTip follows a picture that has changed under the tip.
export function refreshTip() {
  if (described) show(described.isConnected ? described : null);
}

function follow(event) {
  let element = event.target;
  while (element && !describers.has(element)) element = element.parentElement;
  const explored = event.type === "focusin" && event.target.matches("[data-explore]"); // which shows its own
  if (element !== described && !explored) show(element);
}

// Not pointerover: a scroll under a resting mouse fires that too, and would take the tip from the keyboard.
for (const type of ["pointermove", "pointerdown", "focusin"]) document.addEventListener(type, follow);
document.addEventListener("scroll", refreshTip, true);
document.addEventListener("keydown", (event) => event.key === "Escape" && show(null));

const arrows = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  Home: [-1e9, 0],
  End: [1e9, 0],
};

// explorable makes a picture one stop for Tab. move(across, down) follows an arrow key, and returns what to describe.
function explorable(picture, label, move) {
  picture.tabIndex = 0;
  picture.dataset.explore = "";
  picture.setAttribute("role", "group");
  picture.ariaLabel = `${label}. The arrow keys read its values.`;
  picture.addEventListener("focus", () => picture.matches(":focus-visible") && show(move(0, 0)));
  picture.addEventListener("blur", () => show(null));
  picture.addEventListener("keydown", (event) => {
    if (event.target !== picture || !arrows[event.key]) return;
    event.preventDefault();
    show(move(...arrows[event.key]));
  });
  return picture;
}

// exploreParts lets the arrow keys go through the parts of a picture that have tips.
export function exploreParts(picture, label) {
  let at = 0;
  return explorable(picture, label, (across, down) => {
    const parts = [...picture.querySelectorAll("*")].filter((part) => describers.has(part));
    at = clamp(at + across + down, 0, parts.length - 1);
    return parts[at];
  });
}

// exploreGrid does so for a picture of equal cells, which are no elements. size() gives its columns and rows.
export function exploreGrid(picture, label, size, describe) {
  let column = 0;
  let row = 0;
  const cursor = picture.appendChild(tip(h(".cursor"), () => describe(column, row)));
  const moveTo = (toColumn, toRow) => {
    const [columns, rows] = size();
    column = clamp(toColumn, 0, columns - 1);
    row = clamp(toRow, 0, rows - 1);
    return styled(cursor, {
      left: `${(100 * column) / columns}%`,
      width: `${100 / columns}%`,
      top: `${(100 * row) / rows}%`,
      height: `${100 / rows}%`,
    });
  };
  const point = (event) => {
    const box = picture.getBoundingClientRect();
    const [columns, rows] = size();
    const across = (event.clientX - box.left) / box.width;
    const down = (event.clientY - box.top) / box.height;
    show(moveTo(Math.floor(across * columns), Math.floor(down * rows)));
    event.stopPropagation();
  };
  for (const type of ["pointermove", "pointerdown"]) picture.addEventListener(type, point);
  explorable(picture, label, (across, down) => moveTo(column + across, row + down));
  return {column: () => column};
}
