// Talks to the server: frames come as server-sent events, and commands go as posts.

export class Connection {
  #show;
  #report;
  #stream = null;
  #waiting = null;
  // The latest frame.
  view = null;

  // show(view) draws a frame. report(connected) is told when the server goes, or comes back.
  constructor(show, report) {
    this.#show = show;
    this.#report = report;
    document.addEventListener("visibilitychange", () => this.#listen());
    this.#listen();
  }

  // A hidden tab asks for nothing.
  #listen() {
    this.#stream?.close();
    if (document.hidden) return;
    this.#stream = new EventSource("frames");
    this.#stream.onopen = () => {
      if (this.view) this.view.serial = 0; // it may be a new server
      this.#report(true);
    };
    this.#stream.onerror = () => this.#report(false);
    // Frames that arrive faster than they can be drawn replace each other.
    this.#stream.onmessage = ({data}) => {
      if (this.#waiting === null) requestAnimationFrame(() => this.#takeWaiting());
      this.#waiting = data;
    };
  }

  #takeWaiting() {
    const view = JSON.parse(this.#waiting);
    this.#waiting = null;
    this.#take(view);
  }

  #take(view) {
    if (view.serial <= (this.view?.serial ?? 0)) return;
    this.view = view;
    this.#show(view);
  }

  // send carries out a command, and draws its result. It throws the cluster's refusal.
  send(command) {
    return this.#post("command", JSON.stringify(command));
  }

  upload(file) {
    return this.#post("file", file);
  }

  async #post(path, body) {
    const reply = await (await fetch(path, {method: "POST", body})).json();
    if (reply.error) throw new Error(reply.error);
    this.#take(reply);
    return reply;
  }
}
