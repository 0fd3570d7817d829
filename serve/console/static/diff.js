// Marks the words in which two texts differ.

import { h } from "./dom.js";

const MOST_CELLS = 4_000_000;

const tokens = (text) => text.match(/\p{N}+(?:[.,:]\p{N}+)*|[\p{L}\p{M}]+|\s+|[^]/gu) ?? [];

/** Both texts as nodes: what only the first has in <del>, and what only the second has in <ins>. */
export function differences(first, second) {
  const [a, b] = [tokens(first), tokens(second)];
  const [inA, inB] = shared(a, b);
  return [marked(a, inA, "del"), marked(b, inB, "ins")];
}

/** The positions of a longest common subsequence. Where that costs too much, of the common start and end only. */
function shared(a, b) {
  const [inA, inB] = [new Set(), new Set()];
  const keep = (i, j) => (inA.add(i), inB.add(j));
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) keep(start, start);
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) keep(--endA, --endB);
  const [rows, columns] = [endA - start, endB - start];
  if (rows * columns > MOST_CELLS) return [inA, inB];

  const same = (i, j) => a[start + i] === b[start + j];
  const longest = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1));
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = columns - 1; j >= 0; j--) {
      longest[i][j] = same(i, j) ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < rows && j < columns;) {
    if (same(i, j)) keep(start + i++, start + j++);
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return [inA, inB];
}

function marked(all, kept, tag) {
  const runs = [];
  all.forEach((token, position) => {
    if (runs.at(-1)?.same === kept.has(position)) runs.at(-1).text += token;
    else runs.push({ same: kept.has(position), text: token });
  });
  return runs.map(({ same, text }) => (same ? text : h(tag, text)));
}
