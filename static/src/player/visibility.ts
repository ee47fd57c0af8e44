/** A tab that is hidden still shows its video, if that floats as picture in picture. */
export function isVideoHidden(): boolean {
  return document.hidden && !document.pictureInPictureElement;
}
