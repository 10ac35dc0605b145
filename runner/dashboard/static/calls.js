// What the scripts share. Whatever a model or a user wrote reaches a page through textContent alone.
export const byId = (id) => document.getElementById(id);

export function append(parent, tag, text, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

export class SignedOut extends Error {}

// Returns a response that is no refusal, or throws an error whose message is a sentence for the user.
export async function request(address, body, signal) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, { ...post, signal }).catch(() => {
    throw new Error("The gateway did not answer. Check your connection and that it is running.");
  });
  if (response.status === 401) throw new SignedOut("Your session has ended. ");
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  throw Object.assign(new Error(refusal?.error?.message ?? unreadable(response)), { status: refusal?.error?.code });
}

// Returns the route's JSON.
export async function call(address, body, signal) {
  const response = await request(address, body, signal);
  return response.json().catch(() => {
    throw new Error(unreadable(response));
  });
}

const unreadable = (response) => `The gateway's answer (HTTP ${response.status}) could not be read. Try again.`;

export function showProblem(place, error) {
  Object.assign(place, { textContent: error.message, hidden: false });
  if (error instanceof SignedOut) {
    const next = location.pathname + location.search;
    append(place, "a", "Sign in again.").href = `/login?${new URLSearchParams({ next })}`;
  }
}

export function hideProblems() {
  document.querySelectorAll("[role=alert]").forEach((place) => (place.hidden = true));
}

// Runs `work`, says that it is under way, and shows in `problem` why it failed. Meanwhile the buttons do nothing.
// They are not `disabled`, since that would take the keyboard's focus away.
export async function attempt({ buttons, progress, problem = byId("problem") }, work) {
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
