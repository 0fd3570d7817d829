// Shown while the key has no brain.

import { brainApi } from "../api.js";
import { toast } from "../dialogs.js";
import { form, h } from "../dom.js";
import { button, card, empty, field, heading } from "../parts.js";

export default function start(page) {
  const again = button("Look again", page.refresh);
  const top = heading("No brains yet", "A brain is one tenant, team or data set. Its first write creates it.", again);
  if (!page.may("write")) return [top, card(null, empty("Nothing to read", "None of this key's brains exists yet."))];

  async function create({ name, text }) {
    try {
      const response = await brainApi(name).send("POST", "memories", { body: { text } });
      if (response.status === 202) toast("Queued. The brain will be there once a worker has applied it.", "queued");
      else page.refresh();
    } catch (error) {
      toast(error.message, "failed");
    }
  }

  const name = h("input", {
    name: "name",
    required: true,
    pattern: "[a-z0-9][a-z0-9_\\-]{0,62}",
    title: "Lower-case letters, digits, - and _",
    value: page.session.key.brains.find((brain) => brain !== "*") ?? "default",
  });
  const text = h("textarea", { name: "text", rows: 3, required: true, placeholder: "Ada prefers dark mode" });
  const submit = h(".row", h("button.primary", "Create the brain"));
  return [top, form(".card.stack", create, field("Name", name), field("First memory", text), submit)];
}
