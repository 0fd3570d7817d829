// The dialogs that add and edit a memory.

import { segment } from "./api.js";
import { h } from "./dom.js";
import { commaList } from "./format.js";
import { TYPES, field, select } from "./parts.js";

const textField = (value) => field("Text", h("textarea", { name: "text", rows: 6, required: true, value }));
const typeField = (value) => field("Type", select("type", TYPES, value, { id: null }));

export function addMemory(page) {
  const request = ({ text, type, user, tags }) => {
    const body = { text, type, user: user.trim() || null, tags: commaList(tags) };
    return ["Memory added", "POST", "memories", { body }];
  };
  const user = field("User", h("input", { name: "user", value: page.params.user, placeholder: "None" }));
  const tags = field("Tags", h("input", { name: "tags", placeholder: "With commas" }));
  page.ask(
    "Add a memory",
    [textField(), h(".row.fields", typeField("semantic"), user, tags)],
    [{ label: "Add", request }],
  );
}

export function editMemory(page, memory) {
  const text = textField(memory.text);
  // A textarea changes line ends, which must not count as an edit.
  const before = { text: text.querySelector("textarea").value, type: memory.type };
  const request = (values) => {
    const changed = Object.entries(values).filter(([name, value]) => value !== before[name]);
    if (!changed.length) throw new Error("Nothing has changed.");
    return ["Saved", "PATCH", `memories/${segment(memory.id)}`, { body: Object.fromEntries(changed) }];
  };
  const note = h("p.muted", "The present text stays in the history.");
  page.ask("Edit the memory", [text, typeField(memory.type), note], [{ label: "Save", request }]);
}
