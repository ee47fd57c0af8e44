// Shortens text by code points, as the server counts it. `slice` could leave half of an emoji.

export function firstCharacters(text: string, count: number): string {
  return [...text.slice(0, 2 * count)].slice(0, count).join("");
}

export function lastCharacters(text: string, count: number): string {
  return [...text].slice(-count).join("");
}
