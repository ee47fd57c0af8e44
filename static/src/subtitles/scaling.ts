// Resizes the dialogue of an ASS script. A sign that its author placed keeps its size, or it would
// no longer fit what it is written on.

const PLACED = /\\(pos|move|org|i?clip)\(|\\p[1-9]/;
/** A size, or a return to a style and so to its size. */
const SIZE_TAGS = /\\fs([\d.]+)|\\r([^\\}]*)/g;

export function scaleDialogue(script: string, factor: number): string {
  if (factor === 1) return script;
  const sizes = new Map<string, number>();
  let columns: string[] = [];
  const tag = (size = 0) => (size > 0 ? `\\fs${Math.round(size * factor * 100) / 100}` : "");
  return script.replace(/^(Format|Style|Dialogue):(.*)/gm, (line, kind: string, rest: string) => {
    const cells = rest.split(",");
    const cell = (name: string) => cells[columns.indexOf(name)]?.trim().replace(/^\*/, "") ?? "";
    if (kind === "Format") columns = cells.map((name) => name.trim().toLowerCase());
    if (kind === "Style") sizes.set(cell("name"), Number(cell("fontsize")));
    const textAt = columns.indexOf("text");
    if (kind !== "Dialogue" || textAt < 1 || PLACED.test(rest)) return line;
    const own = sizes.get(cell("style")) ?? sizes.get("Default");
    const resize = (found: string, size?: string, style = "") =>
      size ? tag(Number(size)) : found + tag(sizes.get(style) ?? own);
    const text = cells
      .slice(textAt)
      .join(",")
      .replace(/\{[^{}]*\}/g, (tags) => tags.replace(SIZE_TAGS, resize));
    return `Dialogue:${cells.slice(0, textAt).join(",")},{${tag(own)}}${text}`;
  });
}
