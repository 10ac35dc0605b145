import { append, attempt, byId, call } from "./calls.js";
import { Conversation, randomName } from "./conversation.js";

// Neither of these refusals ends by trying again, so the conversation goes on without the names.
const SETTLED = { 409: "Your first vote on these replies was counted.", 404: "These replies were too old for a vote." };

export function vote() {
  localStorage.voter ??= `voter-${randomName()}`;
  byId("voter").textContent = localStorage.voter;
  const conversation = new Conversation({
    async ask(turns, signal) {
      const query = Object.entries({ ranking_group: conversation.form.elements.group.value, user: localStorage.voter });
      const address = `/arena/battles?${new URLSearchParams(query.filter(([, value]) => value))}`;
      return { battle: await call(address, conversation.body(turns), signal), news: "Two replies are waiting for your vote." };
    },
    draw(turn) {
      const element = append(byId("turns"), "div", turn.message, "turn reply");
      append(element, "small", conversation.nameOf(turn.model));
      return element;
    },
    onChange() {
      const { battle, news } = conversation.state;
      for (const side of ["left", "right"]) byId(side).textContent = battle && (battle[side] || "(an empty reply)");
      byId("battle").hidden = !battle;
      byId("revealed").textContent = news;
    },
    objection: () => conversation.state.battle && "Vote on the two replies first, or start a new conversation.",
  });
  conversation.show();

  async function cast(winner) {
    const { state } = conversation;
    const side = winner === "right" ? "right" : "left";
    let names = {};
    try {
      names = await call(`/arena/battles/${state.battle.battle_id}/vote`, { winner });
      state.news = `Your vote is counted. Left was ${conversation.nameOf(names.left)}, and right was ${conversation.nameOf(names.right)}.`;
    } catch (error) {
      if (!(error.status in SETTLED)) throw error;
      state.news = SETTLED[error.status];
    }
    state.turns.push({ message: state.battle[side], model: names[side] ?? "" });
    state.battle = null;
    conversation.show();
    conversation.input.focus();
  }

  const buttons = document.querySelectorAll("[data-winner]");
  for (const button of buttons) {
    const progress = "Counting your vote…";
    button.onclick = () => attempt({ buttons, progress, problem: byId("vote-problem") }, () => cast(button.dataset.winner));
  }
}
