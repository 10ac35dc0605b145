// Whatever a model or a user wrote reaches the page through textContent alone.
const byId = (id) => document.getElementById(id);

function append(parent, tag, text, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

class SignedOut extends Error {}

// Returns the route's JSON, or throws an error whose message is a sentence for the user.
async function call(address, body, signal) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, { ...post, signal }).catch(() => {
    throw new Error("The gateway did not answer. Check your connection and that it is running.");
  });
  if (response.status === 401) throw new SignedOut("Your session has ended. ");
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new Error(answer?.error?.message ?? `The gateway's answer (HTTP ${response.status}) could not be read. Try again.`);
}

function showProblem(place, error) {
  Object.assign(place, { textContent: error.message, hidden: false });
  if (error instanceof SignedOut) {
    const next = location.pathname + location.search;
    append(place, "a", "Sign in again.").href = `/login?${new URLSearchParams({ next })}`;
  }
}

function hideProblems() {
  document.querySelectorAll("[role=alert]").forEach((place) => (place.hidden = true));
}

// Runs `work`, says that it is under way, and shows in `problem` why it failed. Meanwhile the buttons do nothing.
// They are not `disabled`, since that would take the keyboard's focus away.
async function attempt({ buttons, progress, problem = byId("problem") }, work) {
  if (buttons[0].ariaDisabled === "true") return;
  buttons.forEach((button) => (button.ariaDisabled = "true"));
  hideProblems();
  byId("progress").textContent = progress;
  try {
    await work();
  } catch (error) {
    showProblem(problem, error);
  }
  byId("progress").textContent = "";
  buttons.forEach((button) => (button.ariaDisabled = null));
  if (!problem.hidden) problem.scrollIntoView({ block: "nearest" });
}

// A chat template has no place for a speaker's name, so the name also goes into the persona.
function chatRequest(fields, history) {
  const bot_name = fields.bot_name.value;
  const user_name = bot_name === "You" ? "User" : "You";
  const chat_history = history.map((turn) => ({ sender: turn.mine ? user_name : bot_name, message: turn.message }));
  return { bot_name, user_name, memory: `Your name is ${bot_name}. ${fields.memory.value}`.trim(), chat_history };
}

// Calls `ask` for each message, unless `objection` gives a reason not to. Returns a function that adds a reply.
function converse({ ask, onRestart, objection = () => null }) {
  const form = byId("conversation");
  const input = form.elements.message;
  let history = [];
  let conversation = new AbortController();

  async function send() {
    if (objection()) throw new Error(objection());
    const { signal } = conversation;
    const message = input.value;
    const shown = append(byId("turns"), "div", message, "turn mine");
    history.push({ mine: true, message });
    input.value = "";
    try {
      await ask(chatRequest(form.elements, history), form.elements, signal);
      byId("progress").scrollIntoView({ block: "nearest" });
    } catch (error) {
      if (signal.aborted) return;
      history.pop();
      shown.remove();
      input.value = `${message} ${input.value}`.trim();
      throw error;
    }
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt({ buttons: [byId("send")], progress: "Waiting for the reply…" }, send);
  });
  byId("restart").onclick = () => {
    conversation.abort();
    conversation = new AbortController();
    history = [];
    byId("turns").replaceChildren();
    hideProblems();
    onRestart();
    input.focus();
  };
  return (text, caption) => {
    history.push({ mine: false, message: text });
    append(append(byId("turns"), "div", text, "turn reply"), "small", caption);
  };
}

// Counts the ticked submissions, and keeps a comparison of too few from leaving the page.
function countPicks(form) {
  const count = () => new Set(new FormData(form).getAll("id")).size;
  const say = (text, isProblem) =>
    form.querySelectorAll("[data-picked]").forEach((place) => {
      place.textContent = text;
      place.classList.toggle("trouble", isProblem);
    });
  form.addEventListener("change", (event) => event.target.name === "id" && say(`${count()} picked.`, false));
  form.addEventListener("submit", (event) => {
    if (!event.submitter?.matches("[data-compare]") || count() >= 2) return;
    event.preventDefault();
    say(`Tick ${count() ? "at least one more submission" : "at least two submissions"} first.`, true);
  });
}

// Replaces the parts of a submission's page that a run has changed with the server's newest rendering of them.
// A reload would do that too, but it would cancel a link that the user has just followed. Returns whether it worked.
async function refreshRunParts(isBusy) {
  const response = await fetch(location.href, { redirect: "error" }).catch(() => null);
  const text = response?.ok && (await response.text());
  if (!text || isBusy()) return false;
  for (const part of new DOMParser().parseFromString(text, "text/html").querySelectorAll("[data-follows-the-run]")) {
    if (!byId(part.id).isEqualNode(part)) byId(part.id).replaceWith(part);
  }
  return true;
}

async function followRun(address, isBusy) {
  const [log, problem] = [byId("log"), byId("log-problem")];
  let after = 0;
  let isStale = false;
  for (;;) {
    try {
      const news = await call(`${address}/logs?after=${after}`);
      problem.hidden = true;
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 20;
      for (const line of news.lines) {
        log.append(`${line.time} ${line.text}\n`);
        after = line.number;
      }
      if (atEnd) log.scrollTop = log.scrollHeight;
      isStale ||= news.lines.length > 0 || news.status !== byId("status").textContent;
      if (isStale) isStale = !(await refreshRunParts(isBusy));
    } catch (error) {
      if (problem.hidden || error instanceof SignedOut) showProblem(problem, error);
      if (error instanceof SignedOut) return;
    }
    await new Promise((wake) => setTimeout(wake, 1000));
  }
}

const pages = {
  chat() {
    if (!byId("conversation")) return;
    const reply = converse({
      async ask(request, fields, signal) {
        const answer = await call(`/models/${encodeURIComponent(fields.model.value)}/chat?candidates=true`, request, signal);
        reply(answer.model_output, answer.model_name);
        byId("input").textContent = answer.model_input || "It holds a system prompt, which only an administrator is shown.";
        byId("candidates").replaceChildren();
        for (const candidate of answer.candidates) {
          const row = append(byId("candidates"), "tr", "");
          append(row, "td", candidate.reward?.toFixed(3) ?? "-");
          append(row, "td", candidate.text);
        }
        byId("inside").hidden = false;
      },
      onRestart: () => (byId("inside").hidden = true),
    });
  },

  vote() {
    let battle = null;
    localStorage.voter ??= `voter-${[...crypto.getRandomValues(new Uint32Array(2))].map((n) => n.toString(36)).join("")}`;
    byId("voter").textContent = localStorage.voter;
    function show(next, news) {
      battle = next;
      for (const side of ["left", "right"]) byId(side).textContent = next?.[side] ?? "";
      byId("battle").hidden = !next;
      byId("revealed").textContent = news;
    }
    const reply = converse({
      async ask(request, fields, signal) {
        const query = Object.entries({ ranking_group: fields.group.value, user: localStorage.voter });
        const address = `/arena/battles?${new URLSearchParams(query.filter(([, value]) => value))}`;
        show(await call(address, request, signal), "Two replies are waiting for your vote.");
      },
      objection: () => battle && "Vote on the two replies first, or start a new conversation.",
      onRestart: () => show(null, ""),
    });
    const buttons = document.querySelectorAll("[data-winner]");
    for (const button of buttons) {
      button.onclick = () =>
        attempt({ buttons, progress: "Counting your vote…", problem: byId("vote-problem") }, async () => {
          const votedOn = battle;
          const names = await call(`/arena/battles/${votedOn.battle_id}/vote`, { winner: button.dataset.winner });
          if (battle !== votedOn) return; // a new conversation has begun meanwhile
          const side = names.winner === "right" ? "right" : "left";
          reply(votedOn[side], names[side]);
          show(null, `Your vote is counted. Left was ${names.left}, and right was ${names.right}.`);
          byId("conversation").elements.message.focus();
        });
    }
  },

  submission() {
    const { address } = byId("submission").dataset;
    const buttons = () => document.querySelectorAll("[data-verb]");
    const isBusy = () => buttons()[0].ariaDisabled === "true";
    byId("submission").onclick = (event) => {
      const { verb, question, progress } = event.target.dataset;
      if (!verb || isBusy() || (question && !confirm(question))) return;
      attempt({ buttons: buttons(), progress }, async () => {
        const answer = await call(`${address}/${verb}`, {});
        location.href = `/ui/submissions/${encodeURIComponent(answer.submission_id)}`;
        await new Promise((shownAgain) => addEventListener("pageshow", shownAgain, { once: true }));
      });
    };
    followRun(address, isBusy);
  },

  docs() {
    for (const example of document.querySelectorAll(".example")) {
      const [code, news] = [example.querySelector("pre"), example.querySelector("[role=status]")];
      // Behind a proxy that ends TLS, the gateway does not know that its address begins with https.
      code.textContent = code.textContent.replaceAll(`http://${location.host}`, location.origin);
      example.querySelector("button").onclick = async () => {
        try {
          await navigator.clipboard.writeText(code.textContent);
          news.textContent = "Copied.";
        } catch {
          getSelection().selectAllChildren(code); // a page that is not on https or localhost has no clipboard
          news.textContent = "Press Ctrl+C.";
        }
      };
    }
  },
};

document.querySelectorAll("form:has([data-compare])").forEach(countPicks);
pages[document.body.dataset.page]?.();
