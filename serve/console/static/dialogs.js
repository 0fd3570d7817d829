// Toasts and modal dialogs.

import { fill, form, h } from "./dom.js";

export function toast(message, kind = "done") {
  const note = h(`.toast.${kind}`, message);
  fill(document.getElementById("toasts"), note);
  setTimeout(() => note.remove(), kind === "done" ? 4000 : 10_000);
}

/**
 * Each action is `{ label, kind, run(values) }`. If `run` throws, the dialog stays open with its input and the reason.
 * Resolves once it has closed, with whether an action ran.
 */
export function dialog(heading, content, actions) {
  const problem = h("p.problem", { role: "alert" });
  const buttons = actions.map(({ label, kind = "primary" }) => h(`button.${kind}`, label));
  const cancel = h("button", { type: "button", onclick: () => box.close() }, "Cancel");
  let running = false;

  async function submit(values, event) {
    if (running) return;
    running = true;
    try {
      await actions[Math.max(0, buttons.indexOf(event.submitter))].run(values);
      box.close("ran");
    } catch (error) {
      fill(problem, error.message);
    }
    running = false;
  }

  const box = h(
    "dialog",
    { "aria-label": heading },
    form(".stack", submit, h("h2", heading), content, problem, h(".row.end", cancel, buttons)),
  );
  document.body.append(box);
  box.showModal();
  return new Promise((resolve) =>
    box.addEventListener("close", () => {
      box.remove();
      resolve(box.returnValue === "ran");
    }),
  );
}
