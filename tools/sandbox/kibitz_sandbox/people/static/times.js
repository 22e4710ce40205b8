// Writes a moment in the reader's language and time zone, in one of Discord's timestamp styles.

const STYLES = {
  t: { timeStyle: "short" },
  T: { timeStyle: "medium" },
  d: { dateStyle: "short" },
  D: { dateStyle: "long" },
  f: { dateStyle: "long", timeStyle: "short" },
  F: { dateStyle: "full", timeStyle: "short" },
};
const SECONDS = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3600, minute: 60, second: 1 };

export function formatTime(iso, style) {
  const moment = new Date(iso);
  if (style !== "R") return moment.toLocaleString(undefined, STYLES[style]);
  const ahead = (moment - Date.now()) / 1000;
  const unit = Object.keys(SECONDS).find((each) => Math.abs(ahead) >= SECONDS[each]) ?? "second";
  return new Intl.RelativeTimeFormat().format(Math.round(ahead / SECONDS[unit]), unit);
}
