/** A tab that is hidden still shows its video, if that floats as picture in picture. */
export function isOutOfSight(): boolean {
  return document.hidden && !document.pictureInPictureElement;
}
