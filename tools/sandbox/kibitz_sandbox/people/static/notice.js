// The line above the message box, for a hint or an error.

import { byId } from "./dom.js";

const line = byId("notice");

export function notify(text, className = "") {
  Object.assign(line, { textContent: text, className, hidden: !text });
}

// Runs an action and shows its failure, if it fails. Resolves to whether it worked.
export async function attempt(action) {
  notify("");
  try {
    await action();
    return true;
  } catch (error) {
    notify(error.message, "error");
    return false;
  }
}
