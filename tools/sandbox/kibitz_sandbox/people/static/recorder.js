// Records a voice message with the microphone.

import { byId } from "./dom.js";

// Chromium, Firefox and Safari each record in a container of their own.
const ENDINGS = { webm: "weba", ogg: "ogg", mp4: "m4a" };
const PROBLEMS = {
  NotAllowedError: "The browser may not use the microphone. Allow it in the address bar, or attach an audio file with +.",
  NotFoundError: "The browser finds no microphone. Attach an audio file with + instead.",
};

const toggle = byId("record");
let recorder = null;

export const isRecording = () => recorder !== null;

// Resolves to the file once `stopRecording` is called or the microphone goes away.
export async function record(onStart) {
  recorder = new MediaRecorder(await microphone());
  const recorded = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  const began = Date.now();
  const clock = setInterval(() => show(Date.now() - began), 250);
  recorder.start();
  show(0);
  onStart();
  const sound = await recorded;
  clearInterval(clock);
  for (const track of recorder.stream.getTracks()) track.stop();
  recorder = null;
  show(0);
  if (!sound.size) throw new Error("The recording was too short to hold any sound.");
  return new File([sound], `voice-message.${ENDINGS[sound.type.match(/webm|ogg|mp4/)]}`);
}

export const stopRecording = () => recorder?.stop();

async function microphone() {
  toggle.disabled = true; // while the browser asks for permission
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: true });
  } catch (error) {
    throw new Error(PROBLEMS[error.name] ?? `The microphone cannot be used: ${error.message}`);
  } finally {
    toggle.disabled = false;
  }
}

function show(milliseconds) {
  toggle.ariaPressed = isRecording();
  toggle.title = toggle.ariaLabel = isRecording() ? "Stop recording" : "Record a voice message";
  toggle.querySelector("time").textContent = new Date(milliseconds).toISOString().slice(14, 19);
}
