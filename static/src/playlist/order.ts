export interface Move {
  media: string;
  before: string | null;
}

/** The list as the server will have it after the move. A move whose items are gone changes nothing. */
export function moved<Row extends { id: string }>(
  rows: readonly Row[],
  { media, before }: Move,
): readonly Row[] {
  const row = rows.find(({ id }) => id === media);
  const rest = rows.filter((other) => other !== row);
  const place = before === null ? rest.length : rest.findIndex(({ id }) => id === before);
  return row && place >= 0 ? [...rest.slice(0, place), row, ...rest.slice(place)] : rows;
}

/** The move that a key asks for, on the row at `place`, if it leads anywhere. */
export function moveForKey(
  rows: readonly { id: string }[],
  place: number,
  key: string,
): Move | undefined {
  const target = { ArrowUp: place - 1, ArrowDown: place + 1, Home: 0, End: rows.length - 1 }[key];
  const media = rows[place]?.id;
  if (target === undefined || target === place || !rows[target] || !media) return undefined;
  return { media, before: rows[target > place ? target + 1 : target]?.id ?? null };
}
