// Times such as 12:34 and 1:02:03 in a message, and which item they are about.
import type { ChatMessage } from "../net/protocol.ts";
import { parsePosition } from "../ui/format.ts";

export interface TimePiece {
  text: string;
  seconds?: number;
}

/** Not part of a word, a path, a longer number or a time of day such as 8:30 pm. */
const TIME =
  /(?<![\w/=]|\d[:.])((?:\d{1,2}:[0-5]\d|\d{1,3}):[0-5]\d)(?!\w|[:./]\d| ?[ap]\.?m(?![\p{L}]))/iu;

export function timesIn(text: string): TimePiece[] {
  return text
    .split(TIME)
    .map((text, place) => (place % 2 ? { text, seconds: parsePosition(text) } : { text }))
    .filter((piece) => piece.text);
}

/**
 * Whether a message's times are about the item `media`. The page says which item it means. Other
 * programs' messages count if they were written since the last change that this page knows of.
 */
export function isAbout(message: ChatMessage, media: string, changedAt: number): boolean {
  return message.media ? message.media === media : message.at >= changedAt;
}
