// Animates operations over a stage. An insert runs from the router along the routing table to its key, and
// drops into the lane of the shard that owns it. A read runs down the wire to each shard that is asked.
import {calm, h} from "./dom.js";

// A listener on this would keep each stage alive after its run, so it is only asked.
const dark = matchMedia("(prefers-color-scheme: dark)");

const flight = 900; // milliseconds
const ripple = 260;
const mostParticles = 240;
const readsPerFrame = 4;

export class Flow {
  element = h("canvas.flow", {"aria-hidden": "true"});
  #particles = [];
  #measure;
  #layout;

  // measure() returns the stage's layout, in pixels from the canvas's corner.
  constructor(measure) {
    this.#measure = measure;
  }

  // send starts a frame's operations, spread over so many milliseconds.
  send(frame, lanes, over) {
    if (calm.matches || document.hidden) return;
    const idle = this.#particles.length === 0;
    const now = performance.now();
    const start = (particles) => {
      for (const particle of particles) {
        if (this.#particles.length === mostParticles) return;
        this.#particles.push({...particle, born: now + over * Math.random()});
      }
    };
    start((frame.dots ?? []).map((dot) => ({...dot, colour: lanes[dot.lane].colour})));
    const reads = frame.reads ?? [];
    const each = Math.max(1, Math.floor(readsPerFrame / reads.length));
    const asked = reads.flatMap((n, lane) => Array(Math.min(n, each)).fill({lane, read: true}));
    start(asked.filter(() => Math.random() * asked.length < readsPerFrame));
    if (idle && this.#particles.length > 0) requestAnimationFrame(() => this.#paint());
  }

  resized() {
    this.#layout = null;
  }

  #prepare() {
    const layout = this.#measure();
    const style = getComputedStyle(this.element);
    const scale = Math.min(devicePixelRatio, 2);
    const [width, height] = [Math.round(layout.width * scale), Math.round(layout.height * scale)];
    if (this.element.width !== width || this.element.height !== height) Object.assign(this.element, {width, height});
    const names = ["ink", "quiet", "card", "bad", ...Array.from({length: 8}, (_, i) => `shard${i}`)];
    const colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    return {...layout, scale, colours, dark: dark.matches};
  }

  #paint() {
    if (this.#layout?.dark !== dark.matches) this.#layout = this.#prepare();
    const layout = this.#layout;
    const pen = this.element.getContext("2d");
    const now = performance.now();
    pen.setTransform(layout.scale, 0, 0, layout.scale, 0, 0);
    pen.clearRect(0, 0, layout.width, layout.height);
    this.#particles = this.#particles.filter((particle) => now < particle.born + flight + ripple);
    for (const particle of this.#particles) {
      if (now >= particle.born) paintParticle(pen, layout, particle, now - particle.born);
    }
    if (this.#particles.length > 0) requestAnimationFrame(() => this.#paint());
  }
}

function paintParticle(pen, layout, particle, age) {
  const progress = Math.min(age / flight, 1);
  const landed = Math.max(age - flight, 0) / ripple;
  const [x, y] = (particle.read ? placeRead : placeInsert)(layout, particle, progress);
  const {colours} = layout;
  const colour = particle.refused ? colours.bad : colours[`shard${particle.colour % 8}`];
  pen.globalAlpha = 1 - landed;
  pen.lineWidth = 1.5;
  pen.beginPath();
  if (particle.read) {
    pen.arc(x, y, 2.5, 0, 2 * Math.PI);
    pen.fillStyle = colours.card;
    pen.strokeStyle = colours.quiet;
  } else {
    pen.arc(x, y, 4 + 5 * landed, 0, 2 * Math.PI);
    pen.fillStyle = progress < turn ? colours.ink : colour; // it has no shard until the table gives it one
    pen.strokeStyle = colours.card;
  }
  pen.fill();
  pen.stroke();
}

// The part of its flight after which an insert has reached its key.
const turn = 0.6;

function placeInsert(layout, dot, progress) {
  const x = layout.left + dot.at * layout.span;
  if (progress < turn) {
    const along = 1 - (1 - progress / turn) ** 2;
    return [layout.left - 8 + (x - layout.left + 8) * along, layout.rail];
  }
  const down = ((progress - turn) / (1 - turn)) ** 2;
  const floor = dot.refused ? layout.top - 4 : layout.top + (dot.lane + 0.5) * layout.pitch;
  return [x, layout.rail + (floor - layout.rail) * down];
}

function placeRead(layout, read, progress) {
  const floor = layout.top + (read.lane + 0.5) * layout.pitch;
  const down = Math.min(progress / 0.8, 1);
  const across = Math.max(progress - 0.8, 0) / 0.2;
  return [layout.wire + 8 * across, layout.top - 12 + (floor - layout.top + 12) * down];
}
