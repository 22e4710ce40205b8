// The message box: text, files, voice messages, replying and editing.

import { call, encodeFile } from "./api.js";
import { closeCommand, openCommand } from "./command-form.js";
import { button, byId } from "./dom.js";
import { mentionables, withIds, withNames } from "./mentions.js";
import { attempt, notify } from "./notice.js";
import { isRecording, record, stopRecording } from "./recorder.js";
import { channelTitle, commandsHere, goTo, session } from "./session.js";
import { steer, suggest } from "./suggestions.js";

const [form, box, context, title, picker] = ["composer", "text", "context", "post-title", "files"].map(byId);
let files = [];
let target = {}; // { replyTo } or { editing }, each a message
let sending = Promise.resolve();
let recording = null; // resolves to whether it gave a file
let knowsToMention = false;

export function resetComposer() {
  const { channel, state } = session;
  stopRecording();
  title.hidden = channel.kind !== "forum";
  title.required = !title.hidden;
  box.placeholder = title.hidden ? `Message ${channelTitle(channel)}` : "Start a post";
  Object.assign(byId("mention"), { textContent: `@${state.bot.name}`, hidden: channel.kind === "dm" });
  notify("");
  aim({});
}

export const replyTo = (message) => aim({ replyTo: message }, `Replying to ${message.author.name}`);

export function edit(message) {
  aim({ editing: message }, "Editing your message");
  write(withNames(message.content));
}

export function write(text) {
  closeCommand();
  box.value = text;
  fit();
}

function aim(newTarget, caption = "") {
  if (target.editing) write("");
  target = newTarget;
  context.hidden = !caption;
  context.firstElementChild.textContent = caption;
  closeCommand();
}

function fit() {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

function setFiles(newFiles) {
  files = newFiles;
  const chip = (file) =>
    button({ title: "Remove", onclick: () => setFiles(files.filter((f) => f !== file)) }, `${file.name} ✕`);
  byId("uploads").replaceChildren(...files.map(chip));
}

function addFiles(event, added) {
  if (!added.length) return;
  event.preventDefault();
  setFiles([...files, ...added]);
  box.focus();
}

function startRecording() {
  const { channel, state } = session;
  const needsMention = channel.kind !== "dm" && !target.replyTo && !target.editing;
  const onStart = () => {
    if (needsMention && !box.value.trim()) write(`@${state.bot.name} `);
    box.focus();
    notify("Recording. Press Enter to send it.");
  };
  recording = attempt(async () => {
    const file = await record(onStart);
    setFiles([...files, file]);
    notify("");
  });
}

function startCommand(command, typed) {
  write("");
  openCommand(command, typed);
}

function offerCommands() {
  const commands = commandsHere({ menu: false });
  const whole = commands.find(({ path }) => box.value.startsWith(`/${path} `));
  if (whole) return startCommand(whole, box.value.slice(whole.path.length + 2));
  const typed = box.value.slice(1).toLowerCase();
  const found = [
    ...commands.filter(({ path }) => path.startsWith(typed)),
    ...commands.filter(({ path }) => path.indexOf(typed) > 0),
  ];
  suggest(found.map((each) => ({ label: `/${each.path}`, detail: each.description, pick: () => startCommand(each) })));
}

function offerMentions() {
  const end = box.selectionStart;
  const word = box.value.slice(0, end).match(/(?<!\S)[@#]\S*$/)?.[0].toLowerCase();
  const found = word ? mentionables().filter(({ label }) => label.toLowerCase().startsWith(word)) : [];
  const insert = (label) => box.setRangeText(`${label} `, end - word.length, end, "end");
  suggest(found.map(({ label, detail }) => ({ label, detail, pick: () => insert(label) })));
}

async function deliver(draft) {
  const text = withIds(draft.text);
  if (draft.editing) return call("PATCH", `/messages/${draft.editing.id}`, { text });
  const body = { text, reply_to: draft.replyTo?.id, files: await Promise.all(draft.files.map(encodeFile)) };
  if (draft.channel.kind === "forum") {
    const first = await call("POST", `/channels/${draft.channel.id}/posts`, { ...body, title: title.value });
    title.value = "";
    return goTo(first.channel_id);
  }
  await call("POST", `/channels/${draft.channel.id}/messages`, body);
  hintOnce(draft, text);
}

function hintOnce({ channel, replyTo }, text) {
  const { bot } = session.state;
  if (knowsToMention || channel.kind === "dm") return;
  knowsToMention = true;
  if (!text.includes(bot.id) && replyTo?.author.id !== bot.id) {
    notify(`To get an answer, mention @${bot.name} or reply to one of its messages.`);
  }
}

// The box empties at once, so that typing can go on. A refused message comes back into it.
form.onsubmit = async (event) => {
  event.preventDefault();
  if (isRecording()) {
    stopRecording();
    if (!(await recording)) return;
  }
  if (!box.value.trim() && !files.length && !target.editing) return;
  const draft = { ...target, text: box.value, files: target.editing ? [] : files, channel: session.channel };
  if (!target.editing) setFiles([]);
  aim({});
  write("");
  byId("scroller").scrollTop = 0;
  sending = sending.then(async () => {
    if (await attempt(() => deliver(draft))) return;
    if (draft.editing) edit(draft.editing);
    else if (draft.replyTo) replyTo(draft.replyTo);
    write(draft.editing ? draft.text : draft.text + box.value);
    setFiles([...draft.files, ...files]);
  });
};

box.oninput = () => {
  fit();
  if (box.value.startsWith("/") && title.hidden && !target.editing) offerCommands();
  else offerMentions();
};

box.onkeydown = (event) => {
  if (steer(event)) return;
  if (event.key === "Escape") aim({});
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    form.requestSubmit();
  }
};

box.onpaste = (event) => addFiles(event, event.clipboardData.files);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => addFiles(event, event.dataTransfer.files);
picker.onchange = (event) => {
  addFiles(event, picker.files);
  picker.value = "";
};
byId("attach").onclick = () => picker.click();
byId("record").onclick = () => (isRecording() ? stopRecording() : startRecording());
byId("mention").onclick = () => write(`@${session.state.bot.name} ${box.value}`);
context.lastElementChild.onclick = () => aim({});
