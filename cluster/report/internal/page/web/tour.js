// Leads the reader through the chapters. It drives the cluster by the same commands as the controls do.
import {chapters, welcome} from "./chapters.js";
import {button, fill, h, prose, setText, sign} from "./dom.js";

export class Tour {
  #connection;
  #tabs = chapters.map((chapter, i) =>
    button([h("span", i + 1), h("b", chapter.title)], () => this.#open(i), {
      "aria-label": chapter.title,
    }),
  );
  #words = h("p.words", {"aria-live": "polite"});
  #next = button("", () => this.#proceed(), {class: "primary next"});
  #lesson = h("p.quiet");
  element = h(
    "section.card.tour",
    {"aria-label": "Guided tour"},
    h("nav", {"aria-label": "Chapters"}, this.#tabs),
    this.#words,
    h(".act", this.#next, this.#lesson),
  );

  #chapter = -1; // none
  #beat = 0;
  #run; // of the cluster that the chapter set up
  #before = null; // the view when the button was pressed, while its result is awaited
  #busy = false; // while commands are on their way

  constructor(connection) {
    this.#connection = connection;
    this.#leave(welcome);
  }

  show(view) {
    if (this.#chapter < 0 || this.#busy) return;
    if (view.run !== this.#run) {
      this.#leave("This cluster is now yours to play with. The tour's chapters are here whenever you want them.");
    } else if (this.#before && (this.#beats[this.#beat].until?.(view, this.#before) ?? true)) {
      this.#tell(this.#beat + 1, view);
    }
  }

  get #beats() {
    return chapters[this.#chapter].beats;
  }

  #leave(words) {
    this.#chapter = -1;
    this.#before = null;
    this.#draw(words, "Start the tour");
  }

  #open(chapter) {
    return this.#guarded(async () => {
      const setup = {shards: 4, version: "8.0", paused: true, ...chapters[chapter].setup};
      const view = await this.#connection.send({do: "restart", setup});
      this.#chapter = chapter;
      this.#run = view.run;
      this.#tell(0, view);
    });
  }

  #proceed() {
    if (this.#before) return;
    const beat = this.#chapter >= 0 && this.#beats[this.#beat];
    if (!beat?.button) {
      if (this.#chapter + 1 < chapters.length) this.#open(this.#chapter + 1);
      else
        this.#guarded(() =>
          this.#connection.send({do: "restart", setup: {...this.#connection.view.play.setup, skip: 0, paused: false}}),
        );
      return;
    }
    this.#guarded(async () => {
      this.#before = this.#connection.view;
      setText(this.#next, "Watch…");
      this.#next.ariaDisabled = true;
      for (const command of beat.commands(this.#before)) await this.#connection.send(command);
    });
  }

  // The reader may have changed the cluster by hand, so that a beat is refused or has nothing to act on.
  async #guarded(work) {
    if (this.#busy) return;
    this.#busy = true;
    try {
      await work();
    } catch (error) {
      this.#leave("");
      fill(
        this.#words,
        sign("bad"),
        `The tour cannot go on from here (${error.message}). Pick a chapter to start it afresh.`,
      );
    }
    this.#busy = false;
    this.show(this.#connection.view);
  }

  #tell(beat, view) {
    this.#beat = beat;
    this.#before = null;
    const following = chapters[this.#chapter + 1];
    const label =
      this.#beats[beat].button ?? (following ? `Next: ${following.title.toLowerCase()}` : "Finish the tour");
    this.#draw(this.#beats[beat].say(view), label);
  }

  #draw(words, label) {
    const chapter = chapters[this.#chapter];
    for (const [i, tab] of this.#tabs.entries()) tab.ariaCurrent = i === this.#chapter ? "step" : null;
    fill(this.#words, prose(words));
    fill(this.#lesson, chapter && prose(`The lesson: \`go run ./examples/${chapter.lesson}\``));
    setText(this.#next, label);
    this.#next.ariaDisabled = false;
  }
}
