// Pieces that several pages show.

import { h } from "./dom.js";
import { ago, minute, number } from "./format.js";

export const TYPES = ["episodic", "semantic", "insight", "preference", "procedural", "fact"];

export const heading = (text, lead, ...actions) =>
  h("header.heading", h("div", h("h1", { tabindex: -1 }, text), lead && h("p.muted", lead)), h(".row", actions));
export const card = (title, ...content) => h("section.card", title && h("h2", title), content);
export const empty = (title, hint) => h(".empty", h("strong", title), hint && h("p.muted", hint));
export const problem = (error) =>
  h(".card.empty", { role: "alert" }, h("strong", "That did not work"), h("p", error.message));
export const badge = (text, kind = "plain") => h(`span.badge.${kind}`, text);
export const when = (time) => h("time", { datetime: time, title: minute(time) }, ago(time));
export const field = (label, control) => h("label.field", h("span", label), control);
export const button = (label, onclick, kind = "plain", more = {}) =>
  h(`button.${kind}`, { type: "button", onclick, ...more }, label);

/** An option is a value, or a value and its label. A value that is not among them is added. */
export function select(name, options, value, more = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (value && !pairs.some(([known]) => known === value)) pairs.push([value, value]);
  const items = pairs.map(([own, label]) => h("option", { value: own, selected: own === value }, label));
  return h("select", { name, id: name, ...more }, items);
}

/** Free text with suggestions, for lists that may be too long to offer whole. */
export function suggesting(name, suggestions, more = {}) {
  const list = h(
    "datalist",
    { id: `${name}-list` },
    suggestions.map((value) => h("option", { value })),
  );
  return [h("input", { name, id: name, list: list.id, autocomplete: "off", ...more }), list];
}

/** Terms with their values, leaving out those that have none. */
export function terms(values) {
  const given = Object.entries(values).filter(([, value]) => value && value.length !== 0);
  return h(
    "dl.terms",
    given.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export const table = (columns, rows) =>
  h(
    ".scroll",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

export function tier(heat, { active_index: limits }) {
  if (heat >= limits.hot_threshold) return "hot";
  return heat < limits.cold_threshold ? "cold" : "warm";
}

export const bar = (share, kind = "neutral") => h(`span.bar.${kind}`, { "--share": share, "aria-hidden": "true" });

export const heatMeter = (heat, config) =>
  h("span.heat", { title: `Heat: ${tier(heat, config)}` }, h("b", heat.toFixed(2)), bar(heat, tier(heat, config)));

/** Links to the pages before and after the `count` items at `offset`. */
export function pager(page, { offset, size, count, more }) {
  if (!offset && !more) return null;
  const to = (label, start) =>
    h(
      "a.button",
      { id: `page-${label}`, href: page.link(page.name, { ...page.params, offset: start || null }) },
      label,
    );
  return h(
    "nav.row.pager",
    { "aria-label": "Pages" },
    h("span.muted", count > 0 && `${number(offset + 1)} to ${number(offset + count)}`),
    offset > 0 && to("Previous", Math.max(0, offset - size)),
    more && to("Next", offset + size),
  );
}

/** One page of a list route, and its pager. */
export async function paged(page, path, size, params) {
  const offset = Number(page.params.offset) || 0;
  const { items, next_offset: next } = await page.api.get(path, { ...params, limit: size, offset });
  return [items, pager(page, { offset, size, count: items.length, more: next !== null })];
}
