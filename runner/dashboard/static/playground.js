import { append, byId, call, hideProblems, request, showProblem } from "./calls.js";
import { Conversation } from "./conversation.js";

const SCORE = "playground_thumbs"; // an app's own score may be on another scale

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read().catch(() => ({ done: true }))).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

export function playground() {
  if (!byId("conversation")) return;
  const conversation = new Conversation({
    ask: async (turns, signal) => ({ turns: [...turns, await reply(turns, signal)] }),
    draw,
  });
  conversation.show();
  conversation.form.elements.model.onchange = ({ target }) => history.replaceState(null, "", `?${new URLSearchParams({ model: target.value })}`);

  // The conversation is the user, so an alias keeps it on one member whatever else is edited.
  async function reply(turns, signal) {
    const address = `/playground/${encodeURIComponent(conversation.form.elements.model.value)}?user=${conversation.state.id}`;
    const response = await request(address, conversation.body(turns), signal);
    const bubble = append(byId("turns"), "div", "", "turn reply");
    bubble.ariaBusy = "true";
    let model;
    for await (const line of linesOf(response)) {
      if (line.answer) return line.answer;
      if (line.error) throw new Error(line.error);
      const isInView = byId("send").getBoundingClientRect().bottom <= innerHeight;
      bubble.append(line.piece);
      model = line.model;
      if (isInView) byId("send").scrollIntoView({ block: "nearest" });
    }
    if (signal.aborted && model) return { model, message: bubble.textContent, notes: ["You stopped this reply."] };
    throw new Error("The reply broke off. Send the message again.");
  }

  // The earlier reply stays unless another comes.
  function again() {
    if (!conversation.form.elements.model.reportValidity()) return;
    conversation.waitFor(async (signal) => {
      const { state } = conversation;
      const turns = state.turns.slice(0, -1);
      byId("turns").lastChild.remove();
      conversation.input.focus();
      state.turns = [...turns, await reply(turns, signal)];
    });
  }

  async function rate(turn, element, value) {
    hideProblems();
    try {
      await call("/v1/feedback", { reply_id: turn.id, name: SCORE, value });
      turn.thumb = value;
      showThumbs(turn, element);
      conversation.save();
    } catch (error) {
      showProblem(byId("problem"), error);
    }
  }

  function showThumbs(turn, element) {
    for (const button of element.querySelectorAll("[data-thumb]")) {
      button.hidden = !turn.id;
      button.ariaPressed = String(button.dataset.thumb === String(turn.thumb));
      button.onclick = () => rate(turn, element, button.dataset.thumb === "true");
    }
  }

  function draw(turn) {
    const element = byId("turns").appendChild(byId("reply").content.firstElementChild.cloneNode(true));
    const part = (selector) => element.querySelector(selector);
    part(".said").textContent = turn.message;
    part("small").textContent = conversation.nameOf(turn.model);
    turn.notes.forEach((note) => append(part(".notes"), "p", note));
    showThumbs(turn, element);
    part("[data-again]").onclick = again;
    part("details").hidden = !turn.id;
    part(".input").textContent =
      turn.input === null ? "It holds a system prompt, which only an administrator is shown." : (turn.input ?? "This tab keeps only the last ten inputs through a reload.");
    part("table").hidden = !(turn.candidates?.length > 1);
    for (const [text, reward] of turn.candidates ?? []) {
      const row = append(part(".candidates"), "tr", "");
      append(row, "td", reward?.toFixed(3) ?? "–");
      append(row, "td", text);
    }
    return element;
  }
}
