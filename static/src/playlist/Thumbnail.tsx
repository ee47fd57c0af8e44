import { AudioLines, Film, HardDrive, Link } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { apiUrl } from "../net/http.ts";
import type { Item } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { formatPosition } from "../ui/format.ts";
import { useProgress } from "../uploads/UploadStatus.tsx";

const THUMBNAIL = "GET /api/rooms/{room}/media/{media}/thumbnail";

/** One at a time: a browser has only six connections to a server, and the film needs them. */
let loading: Promise<unknown> = Promise.resolve();

/** An item's picture and length, or an icon for its kind. */
export function Thumbnail({ item, current }: { item: Item; current: boolean }) {
  const room = useRoom();
  const progress = useProgress(item.id);
  const place = room.observe("places").value?.items[item.id];
  const seen = place?.position
    ? place.position / (place.duration ?? Infinity)
    : place?.watched
      ? 1
      : 0;
  const scheme = item.url.split(":")[0];
  // Asking for a picture from an unfinished upload would delay the parts that the room needs.
  const whole = room.observe("uploads").value && item.duration && !progress;
  const pictured = scheme === "library" || (scheme === "upload" && whole);
  const Icon = scheme === "local" ? HardDrive : scheme?.startsWith("http") ? Link : Film;
  return (
    <span class="thumbnail">
      <Icon size={16} aria-hidden="true" />
      {pictured && <Picture url={apiUrl(THUMBNAIL, { room: room.id, media: item.id }).href} />}
      {current && <AudioLines class="thumbnail-current" size={18} aria-hidden="true" />}
      {item.duration ? <span class="thumbnail-length">{formatPosition(item.duration)}</span> : null}
      {seen > 0 && <span class="thumbnail-seen" style={{ width: `${100 * seen}%` }} />}
    </span>
  );
}

/** It loads once it is in view, and stays unseen if there is none. */
function Picture({ url }: { url: string }) {
  const picture = useRef<HTMLImageElement>(null);
  useEffect(() => {
    const image = picture.current;
    if (!image) return;
    let inView = false;
    const load = async () => {
      if (!inView || image.src) return;
      image.src = url;
      await image.decode();
      image.dataset.loaded = "";
    };
    const observer = new IntersectionObserver((entries) => {
      inView = entries.at(-1)?.isIntersecting ?? false;
      loading = loading.then(load).catch(() => image.removeAttribute("src"));
    });
    observer.observe(image);
    return () => {
      inView = false;
      observer.disconnect();
    };
  }, [url]);
  return <img ref={picture} alt="" />;
}
