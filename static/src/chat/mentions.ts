// A mention is "@" and a name in the text, with the person's id beside it in the message.
import type { Person } from "../net/protocol.ts";

export interface MentionPiece {
  text: string;
  person?: Person;
}

/** The server's limit. */
export const MAX_MENTIONS = 10;
/** An "@" that is not part of an address. */
const SIGN = /(?<![\w/@])@/g;
/** A name may have spaces, but a line that runs on after it is no longer a search. */
const TYPED = /(?<![\w/@])@((?:[^\s@][^\n@]{0,31})?)$/;
/** Scripts that put no space between words may follow a name directly. */
const CONTINUES_A_NAME = /^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Arabic}\p{sc=Hebrew}\d]/u;

/** What follows an "@" that is being typed, up to the caret. */
export function searchAt(text: string, caret: number): string | undefined {
  return TYPED.exec(text.slice(0, caret))?.[1];
}

/** Where one name begins another, as with "Ann" and "Ann Lee", the longer is meant. */
export function mentionsIn(text: string, people: readonly Person[]): MentionPiece[] {
  const longestFirst = people.toSorted((a, b) => b.name.length - a.name.length);
  const pieces: MentionPiece[] = [];
  let done = 0;
  for (const { index } of text.matchAll(SIGN)) {
    if (index < done) continue;
    const person = longestFirst.find(({ name }) => hasName(text, index + 1, name));
    if (!person) continue;
    const end = index + 1 + person.name.length;
    pieces.push({ text: text.slice(done, index) }, { text: text.slice(index, end), person });
    done = end;
  }
  return [...pieces, { text: text.slice(done) }].filter((piece) => piece.text);
}

function hasName(text: string, start: number, name: string): boolean {
  const end = start + name.length;
  const same = text.slice(start, end).toLowerCase() === name.toLowerCase();
  return name !== "" && same && !CONTINUES_A_NAME.test(text.slice(end, end + 1));
}

/** Each person once, and those whose name begins with the search first. */
export function matching(people: readonly Person[], search: string): Person[] {
  const wanted = search.toLowerCase();
  const place = ({ name }: Person) => name.toLowerCase().indexOf(wanted);
  return [...new Map(people.map((person) => [person.id, person])).values()]
    .filter((person) => place(person) >= 0)
    .sort((a, b) => Math.sign(place(a)) - Math.sign(place(b)));
}
