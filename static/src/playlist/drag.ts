// Dragging a row to a new place, by mouse, pen or finger alike.

const EDGE = 40;
const SCROLL_STEP = 10;

/**
 * Follows the pointer that went down on a row's handle. `drop` gets the id of the row that it was
 * left before, or null for the end. Escape calls the drag off.
 */
export function dragRow(start: PointerEvent, drop: (before: string | null) => void): void {
  const handle = start.currentTarget as HTMLElement;
  const row = handle.closest("li");
  const list = row?.parentElement;
  const scroller = list?.closest(".panel-list");
  if (!row || !list || !scroller || start.button !== 0) return;
  const origin = start.clientY + scroller.scrollTop;
  const listening = new AbortController();
  const { signal } = listening;
  let y = start.clientY;
  let before: HTMLElement | undefined;
  let marked: HTMLElement | undefined;

  const aim = () => {
    const others = ([...list.children] as HTMLElement[]).filter((other) => other !== row);
    const top = scroller.getBoundingClientRect().top - scroller.scrollTop;
    before = others.find((other) => y < top + other.offsetTop + other.offsetHeight / 2);
    marked?.removeAttribute("data-drop");
    marked = before ?? others.at(-1);
    marked?.setAttribute("data-drop", before ? "before" : "after");
    // Kept inside the list, or the row would stretch it and scroll for ever.
    const lowest = list.offsetTop + list.offsetHeight - row.offsetTop - row.offsetHeight;
    const shift = Math.min(
      Math.max(y + scroller.scrollTop - origin, list.offsetTop - row.offsetTop),
      lowest,
    );
    row.style.translate = `0 ${shift}px`;
  };
  const eachFrame = () => {
    if (signal.aborted) return;
    if (!row.isConnected) return end();
    const { top, bottom } = scroller.getBoundingClientRect();
    if (Math.abs(y - start.clientY) > 4) {
      scroller.scrollTop += y < top + EDGE ? -SCROLL_STEP : y > bottom - EDGE ? SCROLL_STEP : 0;
    }
    aim();
    requestAnimationFrame(eachFrame);
  };
  const end = () => {
    listening.abort();
    marked?.removeAttribute("data-drop");
    row.removeAttribute("data-dragged");
    row.style.translate = "";
  };
  const move = (event: PointerEvent) => {
    y = event.clientY;
  };
  const release = (event: PointerEvent) => {
    move(event);
    aim();
    end();
    if ((before ?? null) !== row.nextElementSibling) drop(before?.dataset.id ?? null);
  };

  row.setAttribute("data-dragged", "");
  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", release, { signal });
  addEventListener("pointercancel", end, { signal });
  addEventListener("keydown", (event) => event.key === "Escape" && end(), { signal });
  eachFrame();
}
