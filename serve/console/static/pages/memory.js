import { segment } from "../api.js";
import { axis, chart, colour, draw } from "../charts.js";
import { differences } from "../diff.js";
import { form, h } from "../dom.js";
import { editMemory } from "../editor.js";
import { commaList, minute, number, plural, shortened } from "../format.js";
import { badge, button, card, heading, heatMeter, terms } from "../parts.js";

const MOST_SOURCES = 20;
const MOST_VERSIONS = 50;
const TOUCHES = {
  write: ["Written", "square", "text"],
  recall: ["Recalled", "circle", "hot"],
  merge: ["Merged", "star", "hot"],
  warming: ["Warmed by a neighbour", "diamond", "warm"],
  edge: ["Edge used", "triangle-up", "warm"],
  config: ["Settings changed", "x", "cold"],
};
const CHANGES = {
  remember: "Written",
  forget: "Forgotten",
  supersede: "Superseded",
  edit: "Tags or shards changed",
  extract: "Read by a model",
  merge: "Merged with a duplicate",
  fold: "Folded",
  thaw: "Thawed",
  filing: "Filed",
};

export default async function memoryPage(page) {
  const id = segment(page.params.id ?? "");
  const path = `memories/${id}`;
  const memory = await page.api.get(path);
  const [curve, history, config, entities, sources] = await Promise.all([
    page.api.get(`heat/${id}`),
    page.api.all(`${path}/history`),
    page.api.get("config"),
    memory.entity_ids.length ? page.api.items("entities", { ids: memory.entity_ids.slice(0, 50) }) : [],
    Promise.all(memory.sources.slice(0, MOST_SOURCES).map((source) => page.api.get(`memories/${segment(source)}`))),
  ]);
  const plot = chart(
    `Heat over time, with ${plural(memory.recalls, "recall")}; now ${memory.heat.toFixed(2)}`,
    "curve",
  );
  page.whenShown.push(() => drawCurve(plot, curve));
  const summary = h(
    ".row.meta",
    heatMeter(memory.heat, config),
    h("span", plural(memory.recalls, "recall")),
    h("span", `stability ${memory.stability.toFixed(2)}`),
    curve.earlier > 0 && h("span", `${number(curve.earlier)} earlier touches are not drawn`),
  );
  const marks = [
    badge(memory.type),
    badge(memory.status, memory.status === "confirmed" ? "good" : "caution"),
    memory.pinned && badge("pinned", "accent"),
  ];
  return [
    heading("Memory", null, page.may("write") && actions(page, memory, path)),
    card(null, h("p.text.lead", memory.text), h(".row.spaced", marks)),
    h(
      ".columns",
      h(".stack", card("Heat", summary, plot), card("History", versions(history))),
      h(
        ".stack",
        card("Tags", tags(page, memory, path)),
        card("Sources", origins(page, memory, sources)),
        card("Details", details(page, memory, entities)),
      ),
    ),
  ];
}

function actions(page, memory, path) {
  const change = (id, label, done, body, kind) =>
    button(label, () => page.act(done, "PATCH", path, { body }), kind, { id });
  if (memory.status === "forgotten") return change("restore", "Restore", "Restored", { pinned: memory.pinned });
  const forget = () =>
    page.ask(
      "Forget this memory?",
      h("p", "It leaves search and the graph. Its history stays, and it can be restored."),
      [{ label: "Forget", kind: "danger", request: () => ["Forgotten", "DELETE", path] }],
    );
  return [
    memory.status === "pending" && change("confirm", "Confirm", "Confirmed", { status: "confirmed" }, "primary"),
    button("Edit", () => editMemory(page, memory), "plain", { id: "edit" }),
    change("pin", memory.pinned ? "Unpin" : "Pin", memory.pinned ? "Unpinned" : "Pinned", { pinned: !memory.pinned }),
    button("Forget", forget, "danger"),
  ];
}

function tags(page, memory, path) {
  const writes = page.may("write");
  const edit = (done, body) => page.act(done, "POST", `${path}/tags`, { body });
  const control = (sign, label, done, body) =>
    writes && button(sign, () => edit(done, body), "icon", { "aria-label": label, title: label });
  const held = memory.tags.map((tag) =>
    h(
      "span.chip",
      h("a", { href: page.link("memories", { tag }), title: `Origin: ${memory.tag_origins[tag]}` }, tag),
      control("×", `Remove ${tag}`, "Tag removed", { remove: [tag] }),
    ),
  );
  const suggested = memory.suggested_tags.map((tag) =>
    h(
      "span.chip.suggested",
      tag,
      control("✓", `Accept ${tag}`, "Tag accepted", { accept: [tag] }),
      control("×", `Turn down ${tag}`, "Tag turned down", { remove: [tag] }),
    ),
  );
  const input = h("input", {
    name: "tags",
    id: "new-tag",
    required: true,
    placeholder: "New tag",
    "aria-label": "New tag",
  });
  return h(
    ".stack",
    held.length ? h(".row", held) : h("p.muted", "None."),
    suggested.length > 0 && h(".row", h("span.muted.small", "Suggested"), suggested),
    writes &&
      form(".row.search", (values) => edit("Tagged", { add: commaList(values.tags) }), input, h("button", "Add")),
  );
}

function origins(page, memory, sources) {
  const linked = (id, text = id) => id && h("a", { href: page.link("memory", { id }) }, shortened(text, 120));
  const more = memory.sources.length - sources.length;
  const known = terms({
    Source: memory.source,
    Author: memory.author,
    Chat: memory.chat && h("a", { href: page.link("chats", { chat: memory.chat, user: memory.user }) }, memory.chat),
    "Rests on": [
      ...sources.map((source) => h("p", linked(source.id, source.text))),
      ...(more ? [`and ${more} more`] : []),
    ],
    Successor: linked(memory.superseded_by),
    "Folded into": linked(memory.folded_into),
  });
  return known.children.length ? known : h("p.muted", "None was given.");
}

function details(page, memory, entities) {
  const links = (items) => items.length > 0 && h(".row", items);
  return terms({
    Id: h("code", memory.id),
    User: memory.user && h("a", { href: page.link("memories", { user: memory.user }) }, memory.user),
    Created: minute(memory.created_at),
    Entities: links(entities.map(({ id, name }) => h("a", { href: page.link("graph", { entity: id }) }, name))),
    Shards: links(memory.shards.map((shard) => h("a", { href: page.link("memories", { shard }) }, shard))),
    Metadata: Object.keys(memory.metadata).length > 0 && h("pre", JSON.stringify(memory.metadata, null, 2)),
  });
}

function versions(history) {
  const first = Math.max(0, history.length - MOST_VERSIONS);
  const items = history.slice(first).map((version, position) => {
    const before = history[first + position - 1];
    const text = before ? version.text !== before.text && differences(before.text, version.text)[1] : version.text;
    const label = before && version.change === "remember" ? "Updated" : CHANGES[version.change];
    return h(
      "li",
      h(".row", h("b", label), h("span.muted.small", minute(version.at))),
      text && h("p.text", text),
      before && h("p.muted", otherChanges(before, version).join(" · ")),
    );
  });
  return [h("ol.timeline", items.reverse()), first > 0 && h("p.muted", `And ${plural(first, "earlier version")}.`)];
}

function otherChanges(before, after) {
  const gained = (from, to, name) => to[name].filter((item) => !from[name].includes(item));
  return [
    ...["type", "status"]
      .filter((name) => before[name] !== after[name])
      .map((name) => `${before[name]} → ${after[name]}`),
    ...(before.pinned === after.pinned ? [] : [after.pinned ? "pinned" : "unpinned"]),
    ...["tags", "shards"].flatMap((name) => [
      ...gained(before, after, name).map((item) => `+ ${item}`),
      ...gained(after, before, name).map((item) => `− ${item}`),
    ]),
    ...gained(before, after, "suggested_tags").map((tag) => `suggested ${tag}`),
  ];
}

function drawCurve(plot, { points, forecast, touches }) {
  const hovertemplate = "%{y:.2f} on %{x|%Y-%m-%d %H:%M}<extra></extra>";
  const series = (name, pairs) => ({
    name,
    x: pairs.map(([at]) => at),
    y: pairs.map(([, heat]) => heat),
    hovertemplate,
  });
  const line = { color: colour("hot"), width: 2 };
  const marks = Object.entries(TOUCHES).map(([kind, [name, symbol, shade]]) => ({
    ...series(
      name,
      touches.filter((touch) => touch.kind === kind).map(({ at, heat }) => [at, heat]),
    ),
    mode: "markers",
    cliponaxis: false,
    marker: { symbol, size: 9, color: colour(shade), line: { color: colour("surface"), width: 1 } },
  }));
  const traces = [
    { ...series("Heat", points), mode: "lines", line, fill: "tozeroy", fillcolor: colour("glow"), showlegend: false },
    { ...series("If left alone", forecast), mode: "lines", line: { ...line, color: colour("muted"), dash: "dot" } },
    ...marks,
  ];
  draw(plot, traces, {
    xaxis: axis({ type: "date", showgrid: false }),
    yaxis: axis({ range: [0, 1.05], dtick: 0.25 }),
  });
}
