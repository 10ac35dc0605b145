// What the playground and the voting page share: the composer, and a conversation that outlasts a reload or a sign-in.
import { append, attempt, byId, hideProblems } from "./calls.js";

export const randomName = () => [...crypto.getRandomValues(new Uint32Array(2))].map((n) => n.toString(36)).join("");

export class Conversation {
  // `ask` gets the answer to the turns, and `draw` shows a reply. `objection` may give a reason not to send a message.
  constructor({ ask, draw, onChange = () => {}, objection = () => null }) {
    const form = byId("conversation");
    Object.assign(this, { form, input: form.elements.message, names: JSON.parse(form.dataset.names), draw, onChange });
    this.key = `conversation ${location.pathname}`;
    const stored = JSON.parse(sessionStorage.getItem(this.key));
    const kept = stored?.role === document.body.dataset.role ? stored : null; // an administrator's may hold a system prompt
    for (const [name, value] of Object.entries(kept?.fields ?? {})) {
      const field = form.elements[name];
      const isChosenByTheAddress = name === "model" && new URLSearchParams(location.search).has("model");
      const isOffered = !field.options || [...field.options].some((option) => option.value === value);
      if (!isChosenByTheAddress) field.value = isOffered || name === "model" ? value : field.value;
    }
    this.state = kept?.state ?? { id: randomName(), turns: [] };
    this.asking = null;

    form.addEventListener("input", () => this.save());
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.waitFor(async (signal) => {
        if (objection()) throw new Error(objection());
        await this.send((turns) => ask(turns, signal));
      });
    });
    this.input.addEventListener("keydown", (event) => {
      const hasNoShiftKey = matchMedia("(pointer: coarse)").matches;
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || hasNoShiftKey) return;
      event.preventDefault();
      form.requestSubmit();
    });
    // The second click of a double click may land on a button that has just moved under the pointer.
    form.addEventListener("click", (event) => {
      if (event.detail < 2 || !event.target.closest("button")) return;
      event.preventDefault();
      event.stopPropagation();
    }, { capture: true });
    byId("stop").onclick = () => this.asking?.abort();
    byId("restart").onclick = () => {
      this.asking?.abort();
      this.state = { id: randomName(), turns: [] };
      this.unanswered = "";
      hideProblems();
      this.show();
      this.input.focus();
    };
  }

  nameOf(id) {
    return this.names[id] ?? id;
  }

  // A chat template has no place for a speaker's name, so the name also goes into the persona.
  body(turns) {
    const { bot_name: { value: bot_name }, memory } = this.form.elements;
    const user_name = bot_name === "You" ? "User" : "You";
    const chat_history = turns.map((turn) => ({ sender: turn.mine ? user_name : bot_name, message: turn.message }));
    return { bot_name, user_name, memory: `Your name is ${bot_name}. ${memory.value}`.trim(), chat_history };
  }

  // Runs `work` unless a reply is under way. Stop and a new conversation abort its signal.
  waitFor(work) {
    return attempt({ buttons: [byId("send")], progress: "Waiting for the reply…" }, async () => {
      const { signal } = (this.asking = new AbortController());
      byId("stop").hidden = false;
      try {
        await work(signal);
      } catch (error) {
        if (!signal.aborted) throw error;
      } finally {
        if (document.activeElement === byId("stop")) this.input.focus();
        byId("stop").hidden = true;
        this.asking = null;
        this.show();
        this.input.scrollIntoView({ block: "nearest" });
      }
    });
  }

  // A message joins the conversation with its answer. If it gets none, it goes back into the composer.
  async send(answer) {
    const { state } = this;
    const message = (this.unanswered = this.input.value);
    this.input.value = "";
    append(byId("turns"), "div", message, "turn mine");
    try {
      const turns = [...state.turns, { mine: true, message }];
      Object.assign(state, { turns }, await answer(turns));
    } catch (error) {
      if (state === this.state) this.input.value = this.draft;
      throw error;
    } finally {
      this.unanswered = "";
    }
  }

  get draft() {
    return [this.unanswered, this.input.value].filter(Boolean).join("\n");
  }

  // Draws the turns that are not on the page yet, and leaves the others open or closed as they are.
  show() {
    const shown = [...byId("turns").children];
    const same = shown.findIndex((element, place) => !element.turn || element.turn !== this.state.turns[place]);
    if (same >= 0) shown.splice(same).forEach((element) => element.remove());
    for (const turn of this.state.turns.slice(shown.length)) {
      (turn.mine ? append(byId("turns"), "div", turn.message, "turn mine") : this.draw(turn)).turn = turn;
    }
    this.onChange();
    this.save();
  }

  // A browser gives a page about 5 MB, and each turn's input holds the whole conversation. So only the last few stay.
  save() {
    const fields = { ...Object.fromEntries(new FormData(this.form)), message: this.draft };
    const turns = this.state.turns.map((turn, place, all) => (place < all.length - 20 ? { ...turn, input: undefined } : turn));
    sessionStorage.setItem(this.key, JSON.stringify({ role: document.body.dataset.role, fields, state: { ...this.state, turns } }));
  }
}
