// Lists events with their reasons. Pointing at one, or giving it the focus, picks out its chunk on the stage.
import {h, prose, reconcile, sign} from "./dom.js";
import {rangeText} from "./stage.js";

export class Log {
  element = h("ol.log", {"aria-label": "Events", tabindex: -1});
  #stage;
  #events = [];
  #picked = null; // a serial

  constructor(stage) {
    this.#stage = stage;
  }

  // A list that is being read holds still.
  get busy() {
    return this.element.matches(":hover, :focus-within");
  }

  show(events) {
    this.follow(events);
    reconcile(
      this.element,
      events,
      (event) => event.serial,
      (event) => this.#entry(event),
    );
  }

  // follow keeps the highlight on its chunk while the stage changes.
  follow(events) {
    this.#events = events;
    this.#pick(this.#picked);
  }

  #pick(serial) {
    this.#picked = serial;
    this.#stage.highlight(this.#events.find((event) => event.serial === serial) ?? null);
  }

  #entry(event) {
    const pick = () => this.#pick(event.serial);
    const drop = () => this.#pick(null);
    return h(
      "li",
      {tabindex: 0, "data-serial": event.serial, pointerenter: pick, focus: pick, pointerleave: drop, blur: drop},
      h("p", sign(event.tone), h("b", prose(event.what)), ": ", prose(event.why)),
      event.span && h("p.range", rangeText(this.#stage.scene, event.span)),
    );
  }
}
