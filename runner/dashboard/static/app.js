// Starts what each page needs besides its rendering on the server.
import { attempt, byId, call, showProblem, SignedOut } from "./calls.js";
import { playground } from "./playground.js";
import { vote } from "./vote.js";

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

// Has each of a section's buttons ask its question, call its route, and open the page that `next` gives for the answer.
// Returns a function that says whether one is at work.
function takeActions(section, next) {
  const buttons = () => section.querySelectorAll("[data-verb]");
  const isBusy = () => buttons()[0].ariaDisabled === "true";
  section.onclick = (event) => {
    const { verb, question, progress } = event.target.dataset;
    if (!verb || isBusy() || (question && !confirm(question))) return;
    attempt({ buttons: buttons(), progress }, async () => {
      location.href = next(await call(`${section.dataset.address}/${verb}`, {}));
      await new Promise((shownAgain) => addEventListener("pageshow", shownAgain, { once: true }));
    });
  };
  return isBusy;
}

const pages = {
  chat: playground,
  vote,

  submission() {
    const isBusy = takeActions(byId("submission"), (answer) => `/ui/submissions/${encodeURIComponent(answer.submission_id)}`);
    followRun(byId("submission").dataset.address, isBusy);
  },

  alias() {
    if (byId("rollout")) takeActions(byId("rollout"), () => location.pathname);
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
// Whoever signs in next must not find this person's conversations.
document.querySelector("#viewer form")?.addEventListener("submit", () => sessionStorage.clear());
pages[document.body.dataset.page]?.();
