/** Attributes for a box that may scroll and holds no control, so that the keyboard can reach it. */
export const SCROLLS = { tabIndex: 0 };
