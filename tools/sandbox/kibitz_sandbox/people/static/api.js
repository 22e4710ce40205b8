// Talks to the sandbox as the chosen person.

import { session } from "./session.js";

const address = (path) => `/sandbox/${encodeURIComponent(session.person)}${path}`;

export async function call(method, path, body) {
  const request = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address(path), request).catch(() => {
    throw new Error("The sandbox does not answer. Is it still running?");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const follow = () => new EventSource(address("/events"));

const MAX_FILE_BYTES = 50 * 2 ** 20;

export function encodeFile(file) {
  return new Promise((resolve, reject) => {
    if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is larger than 50 MB.`);
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: reader.result.split("base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}
