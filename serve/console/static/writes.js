// Changing a brain. A 202 means that the write is in Kafka, and that a worker has yet to apply it.

import { dialog, toast } from "./dialogs.js";

const QUEUED = "Queued. It will show once a worker has applied it.";
const PAUSES = [300, 700, 1000, 2000, 3000, 5000, 8000];

export function writer(page) {
  let busy = false;

  /** Throws if the server refuses. */
  async function write(done, method, path, options) {
    const response = await page.api.send(method, path, options);
    const queued = response.status === 202;
    toast(queued ? QUEUED : done, queued ? "queued" : "done");
    return queued;
  }

  /** The worker may be quicker than the first look, so the page is drawn anew then too. */
  async function refreshOnceApplied() {
    const here = location.hash;
    let seen = null;
    for (const pause of PAUSES) {
      await new Promise((resolve) => setTimeout(resolve, pause));
      if (location.hash !== here) return;
      const { events } = await page.api.get("").catch(() => ({ events: seen }));
      const typing =
        document.querySelector("dialog[open]") || document.activeElement.matches("input:not(:placeholder-shown)");
      if (events === seen || typing || location.hash !== here) continue;
      await page.refresh();
      if (seen !== null) return;
      seen = events;
    }
  }

  const settle = (queued) => (queued ? refreshOnceApplied() : page.refresh());

  /** Write and draw the page anew, or say why not. A second click meanwhile does nothing. */
  async function act(...request) {
    if (busy) return;
    busy = true;
    try {
      const queued = await write(...request);
      const settled = settle(queued);
      if (!queued) await settled;
    } catch (error) {
      toast(error.message, "failed");
    }
    busy = false;
  }

  /** The same after a dialog. Each action has `request(values)`, which gives the arguments of `write`. */
  async function ask(heading, content, actions) {
    let queued;
    const running = actions.map((action) => ({
      ...action,
      run: async (values) => (queued = await write(...action.request(values))),
    }));
    if (await dialog(heading, content, running)) settle(queued);
  }

  return { write, act, ask };
}
