// Print the commonest words of stdin.
//
//   sandbox run word_count.ts 3 < ../../LICENSE

import { text } from "node:stream/consumers";

function commonest(prose: string, limit: number): [string, number][] {
  const counts = new Map<string, number>();
  for (const word of prose.toLowerCase().match(/\p{L}+/gu) ?? []) {
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).slice(0, limit);
}

text(process.stdin).then((prose) => {
  for (const [word, count] of commonest(prose, Number(process.argv[2] ?? 10))) {
    console.log(`${count} ${word}`);
  }
});
