import { form, h } from "../dom.js";
import { day, number, plural } from "../format.js";
import { badge, bar, card, empty, field, heading, suggesting } from "../parts.js";

const LAYERS = {
  chat: ["Current chat", "The chat's last turns."],
  working: ["Working memory", "What is pinned or hot, whatever the query."],
  recent: ["Recent chats", "The ends of the latest other chats."],
  related: ["Related chats", "Chats that share tags with the query."],
  recalled: ["Recalled for this query", "Hits that no layer above holds already."],
};

export default async function context(page) {
  const { q = "", user, chat, budget } = page.params;
  const [block, config, users, chats] = await Promise.all([
    page.api.ask("context", { query: q, user, chat, budget_chars: budget && Number(budget) }),
    page.api.get("config"),
    page.api.items("users", { limit: 1000 }),
    page.api.items("chats", { user }),
  ]);
  const standard = config.context.budget_chars;
  const controls = form(
    ".stack",
    (values) => page.go("context", values),
    h(
      ".row.search",
      h("input", {
        type: "search",
        name: "q",
        id: "q",
        value: q,
        placeholder: "What the agent was asked",
        "aria-label": "Query",
      }),
      h("button.primary", { id: "build" }, "Build"),
    ),
    h(
      ".row.fields",
      field(
        "User",
        suggesting(
          "user",
          users.map((row) => row.user),
          { value: user, placeholder: "Any" },
        ),
      ),
      field(
        "Current chat",
        suggesting(
          "chat",
          chats.map((row) => row.chat),
          { value: chat, placeholder: "None" },
        ),
      ),
      field(
        "Budget in characters",
        h("input", {
          type: "number",
          name: "budget",
          id: "budget",
          min: 0,
          max: 1e6,
          value: budget,
          placeholder: standard,
        }),
      ),
    ),
  );
  const top = [
    heading("Context", "The block that an agent would get for its prompt. Building it changes nothing."),
    controls,
  ];
  if (!block.items.length)
    return [top, card(null, empty("The block is empty", "There is nothing to say, or no room to say it."))];

  const [used, room] = [[...block.text].length, Number(budget ?? standard)];
  return [
    top,
    card(
      null,
      h(".row.usage", h("b", `${number(used)} of ${number(room)} characters`), bar(used / room)),
      h("details.spaced", h("summary", "The block as the agent gets it"), h("pre", block.text)),
    ),
    Object.keys(LAYERS).map((name) =>
      layer(
        page,
        name,
        block.items.filter((item) => item.layer === name),
      ),
    ),
  ];
}

function layer(page, name, items) {
  const [label, meaning] = LAYERS[name];
  // A turn that is not synced has no memory to link to, so turns lead to their chat.
  const target = (item) =>
    ["working", "recalled"].includes(name)
      ? page.link("memory", { id: item.id })
      : page.link("chats", { chat: item.chat, user: page.params.user });
  const line = (item) =>
    h(
      "li",
      h("a.text", { href: target(item) }, item.author && h("b", `${item.author}: `), item.text),
      h("span.muted.small", `${item.why} · ${day(item.at)}`),
    );
  return h(
    "section.card.layer",
    h(".row", h("h2", label), badge(items.length ? plural(items.length, "item") : "empty"), h("span.muted", meaning)),
    items.length > 0 && h("ul", items.map(line)),
  );
}
