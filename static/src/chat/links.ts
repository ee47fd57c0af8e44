// Finds the web addresses in a message. Everything else stays text.

export interface Piece {
  text: string;
  href?: string;
}

/** Invisible characters end an address, since they could make it read as another. */
const ADDRESS = /(https?:\/\/[^\s<>"\p{C}\u3000-\u303f\uff00-\uff0f]+)/iu;

export function piecesOf(text: string): Piece[] {
  return text.split(ADDRESS).flatMap((part, place) => {
    if (place % 2 === 0) return part ? [{ text: part }] : [];
    const address = withoutPunctuation(part);
    const href = safeHref(address);
    if (!href) return [{ text: part }];
    const rest = part.slice(address.length);
    return [{ text: address, href }, ...(rest ? [{ text: rest }] : [])];
  });
}

function withoutPunctuation(address: string): string {
  const trailing = `.,;:!?'’”»]${address.includes("(") ? "" : ")"}`;
  let end = address.length;
  while (trailing.includes(address.charAt(end - 1)) && end > 0) end--;
  return address.slice(0, end);
}

function safeHref(address: string): string | undefined {
  try {
    const url = new URL(address);
    // "https://bank.example@elsewhere.example" does not go where it seems to.
    return url.username || url.password ? undefined : url.href;
  } catch {
    return undefined;
  }
}
