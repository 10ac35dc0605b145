// Whatever a model or a user wrote reaches the page through textContent alone.
const byId = (id) => document.getElementById(id);

function append(parent, tag, text, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

async function call(address, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, options);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

// Keeps the buttons from a second click while `work` runs, and shows why it failed.
async function attempt(buttons, work) {
  const enabled = [...buttons].filter((button) => !button.disabled);
  enabled.forEach((button) => (button.disabled = true));
  byId("problem").hidden = true;
  try {
    await work();
  } catch (error) {
    Object.assign(byId("problem"), { textContent: error.message, hidden: false });
  }
  enabled.forEach((button) => (button.disabled = false));
}

// Calls `ask` with the chat request for each message, and returns a function that adds the reply.
function converse(ask) {
  const form = byId("conversation");
  const history = [];
  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    const { bot_name, memory, message } = form.elements;
    const turns = [...history, { mine: true, message: message.value }];
    const chat_history = turns.map((turn) => ({ sender: turn.mine ? "You" : bot_name.value, message: turn.message }));
    const shown = append(byId("turns"), "div", message.value, "turn mine");
    attempt(form.querySelectorAll("button:not([type])"), async () => {
      history.push(turns.at(-1));
      try {
        await ask({ bot_name: bot_name.value, memory: memory.value, chat_history }, form.elements);
        message.value = "";
      } catch (error) {
        history.pop();
        shown.remove();
        throw error;
      }
    });
  });
  return (text, caption) => {
    history.push({ mine: false, message: text });
    append(append(byId("turns"), "div", text, "turn reply"), "small", caption);
  };
}

const pages = {
  chat() {
    const reply = converse(async (request, fields) => {
      const answer = await call(`/models/${encodeURIComponent(fields.model.value)}/chat?candidates=true`, request);
      reply(answer.model_output, answer.model_name);
      byId("input").textContent = answer.model_input;
      byId("candidates").replaceChildren();
      for (const candidate of answer.candidates) {
        const row = append(byId("candidates"), "tr", "");
        append(row, "td", candidate.reward?.toFixed(3) ?? "-");
        append(row, "td", candidate.text);
      }
      byId("inside").hidden = false;
    });
  },

  vote() {
    let battle;
    if (byId("voter")) {
      localStorage.voter ??= `voter-${[...crypto.getRandomValues(new Uint32Array(2))].map((n) => n.toString(36)).join("")}`;
      byId("voter").textContent = localStorage.voter;
    }
    const ballot = document.querySelectorAll("[data-winner]");
    const reply = converse(async (request, fields) => {
      const query = Object.entries({ ranking_group: fields.group.value, user: byId("voter")?.textContent });
      battle = await call(`/arena/battles?${new URLSearchParams(query.filter(([, value]) => value))}`, request);
      for (const side of ["left", "right"]) byId(side).textContent = battle[side];
      byId("revealed").textContent = "";
      byId("battle").hidden = false;
    });
    for (const button of ballot) {
      button.onclick = () =>
        attempt(ballot, async () => {
          const names = await call(`/arena/battles/${battle.battle_id}/vote`, { winner: button.dataset.winner });
          const side = names.winner === "right" ? "right" : "left";
          reply(battle[side], names[side]);
          byId("revealed").textContent = `Your vote is counted. Left was ${names.left}, and right was ${names.right}.`;
          byId("battle").hidden = true;
        });
    }
  },

  async submission() {
    const { address, status } = byId("submission").dataset;
    const buttons = document.querySelectorAll("[data-verb]");
    for (const button of buttons) {
      button.onclick = () => {
        if (button.dataset.verb === "deactivate" && !confirm("Stop serving this submission?")) return;
        attempt(buttons, async () => {
          const answer = await call(`${address}/${button.dataset.verb}`, {});
          location.href = `/ui/submissions/${encodeURIComponent(answer.submission_id)}`;
        });
      };
    }
    const log = byId("log");
    for (let after = 0; ; await new Promise((wake) => setTimeout(wake, 1000))) {
      const news = await call(`${address}/logs?after=${after}`).catch(() => ({ status, lines: [] }));
      if (news.status !== status) return location.reload();
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 20;
      for (const line of news.lines) {
        log.append(`${line.time} ${line.text}\n`);
        after = line.number;
      }
      if (atEnd) log.scrollTop = log.scrollHeight;
    }
  },
};

pages[document.body.dataset.page]?.();
