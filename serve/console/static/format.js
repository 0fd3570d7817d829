// Numbers and times as the console writes them. Times are UTC, as everywhere in Emberline.

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 4 });
export const compact = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const day = (time) => time?.slice(0, 10);
export const minute = (time) => `${day(time)} ${time.slice(11, 16)} UTC`;
export const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
export const words = (name) => name.replaceAll("_", " ");
export const title = (name) => name[0].toUpperCase() + words(name.slice(1));
export const commaList = (text) =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

const UNITS = { year: 31_557_600, month: 2_629_800, day: 86_400, hour: 3600, minute: 60 };

export function ago(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const unit = Object.keys(UNITS).find((name) => Math.abs(seconds) >= UNITS[name]);
  return unit ? new Intl.RelativeTimeFormat("en").format(Math.trunc(seconds / UNITS[unit]), unit) : "just now";
}
