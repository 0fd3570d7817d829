import { segment } from "../api.js";
import { h } from "../dom.js";
import { minute, number, plural } from "../format.js";
import { badge, button, card, empty, heading, paged, when } from "../parts.js";

const PAGE = 12;
const MOST_TURNS = 300;

export default async function chats(page) {
  const [listed, pages] = await paged(page, "chats", PAGE);
  const top = heading("Chats", "A synced turn is an episodic memory.");
  if (!listed.length) return [top, card(null, empty("No chats yet", "A chat begins with its first turn."))];

  const { chat, turns } = (await open(page, page.params)) ??
    (await open(page, listed[0])) ?? { chat: listed[0], turns: [] };
  const item = (other) =>
    h(
      "a",
      {
        href: page.link("chats", { chat: other.chat, user: other.user, offset: page.params.offset }),
        "aria-current": other.chat === chat.chat && other.user === chat.user && "true",
      },
      h("b", other.chat),
      h(".row.meta", other.user && h("span", other.user), when(other.at)),
    );
  const list = h("nav.card.picks", { "aria-label": "Chats" }, listed.map(item));
  return [top, h(".split", h(".stack", list, pages), transcript(page, chat, turns))];
}

/** Null if it has no turns. With no user the server gives every user's chat of that name, so this picks one. */
async function open(page, { chat, user = null }) {
  const turns = chat ? await page.api.all(`chats/${segment(chat)}/turns`, { user }) : [];
  if (!turns.length) return null;
  const owner = turns.some((turn) => turn.user === user) ? user : turns[0].user;
  return { chat: { chat, user: owner }, turns: turns.filter((turn) => turn.user === owner) };
}

function transcript(page, { chat, user }, turns) {
  const path = `chats/${segment(chat)}`;
  const waiting = turns.filter((turn) => !turn.synced).length;
  const sync = () => page.act("Synced", "POST", `${path}/sync`, { params: { user } });
  const deletion = (done, keep) => () => [done, "DELETE", path, { params: { user, keep_memories: keep } }];
  const remove = () =>
    page.ask("Delete this chat?", h("p", "Should what was said in ", h("b", chat), " stay as memories?"), [
      { label: "Delete, keep the memories", request: deletion("Chat deleted; its memories stay", true) },
      { label: "Delete and forget them", kind: "danger", request: deletion("Chat deleted and forgotten", false) },
    ]);
  const turn = ({ id, author, text, at, synced }) =>
    h(
      "li.side",
      h(
        ".row.meta",
        author && h("b", author),
        h("span", minute(at)),
        synced ? h("a", { href: page.link("memory", { id }) }, "memory") : badge("not synced", "caution"),
      ),
      h("p.text", text),
    );
  return h(
    "section.card.stack",
    { id: "transcript", tabindex: -1 },
    h(
      ".row.apart",
      h(".row", h("h2", chat), h("span.muted", plural(turns.length, "turn"))),
      page.may("write") &&
        h(
          ".row",
          button(waiting ? `Sync ${plural(waiting, "turn")}` : "All synced", sync, waiting ? "primary" : "plain", {
            disabled: !waiting,
          }),
          button("Delete", remove, "danger"),
        ),
    ),
    turns.length > MOST_TURNS && h("p.muted", `${number(turns.length - MOST_TURNS)} earlier turns are not shown.`),
    h("ol.stack", turns.slice(-MOST_TURNS).map(turn)),
  );
}
