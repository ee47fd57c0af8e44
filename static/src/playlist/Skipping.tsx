import { useSignal } from "@preact/signals";
import { SkipBack, SkipForward, Vote } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { remembered } from "../ui/remembered.ts";
import { toastError } from "../ui/Toasts.tsx";

/** The moves through the playlist that this member can make now. */
export function useNeighbours(): { previous?: () => void; next?: () => void } {
  const room = useRoom();
  const playback = room.observe("playback").value;
  const items = room.observe("playlist").value?.items;
  const media = playback?.media;
  if (!media || !room.can("playback.control") || items?.length === 1) return {};
  const last = items?.at(-1)?.id === media && playback.repeat !== "all";
  const move = (to: "previous" | "next") => () =>
    room.command(`playback.${to}`, { media }).catch(toastError);
  return { previous: move("previous"), next: last ? undefined : move("next") };
}

export function PreviousAndNext() {
  const { previous, next } = useNeighbours();
  if (!previous) return null;
  return (
    <>
      <IconButton
        class="controls-solid controls-previous"
        label={t("Previous")}
        icon={SkipBack}
        onClick={previous}
      />
      <IconButton
        class="controls-solid"
        label={t("Next")}
        icon={SkipForward}
        disabled={!next}
        onClick={next}
      />
    </>
  );
}

/** The item that any of this browser's pages last voted on. Read afresh, since another tab may vote. */
const lastVote = () => remembered("last-vote", "");

export function VoteToSkip() {
  const room = useRoom();
  const media = room.observe("playback").value?.media;
  const skips = room.observe("skips");
  const votedOn = useSignal<string | undefined>(undefined);
  const clicks = useRef(0);
  const anyVotes = Boolean(skips.value?.votes);
  const sawNoVotes = useRef(false);
  if (skips.value?.votes === 0) sawNoVotes.current = true;
  // The tally names nobody, so ask whether one of its votes is from before this page, or ours is gone.
  // Only when in doubt, or a room's first vote would have all its pages ask at once.
  useEffect(() => {
    const mayBeOurs = !sawNoVotes.current || lastVote().value === media;
    const inDoubt = anyVotes ? !clicks.current && mayBeOurs : votedOn.value;
    if (!inDoubt) return;
    const before = clicks.current;
    api("GET /api/rooms/{room}/skips/own", { room: room.id }).then(
      (own) => {
        if (clicks.current === before) votedOn.value = own.media ?? undefined;
      },
      () => {},
    );
  }, [anyVotes]);
  if (!media || !(room.can("playlist.add") || room.can("playback.control"))) return null;
  const voted = votedOn.value === media;
  const tally = skips.value?.media === media && skips.value.votes > 0 ? skips.value : undefined;
  const vote = () => {
    clicks.current++;
    lastVote().value = media;
    votedOn.value = voted ? undefined : media;
    room.command("playback.vote_skip", { media, skip: !voted }).catch((error) => {
      votedOn.value = voted ? media : undefined;
      toastError(error);
    });
  };
  return (
    <Button
      class={`item-action ${voted ? "tool-on" : ""}`}
      tone="quiet"
      icon={Vote}
      title={voted ? t("Take back your vote to skip") : t("Vote to skip this item")}
      aria-pressed={voted}
      onClick={vote}
    >
      <span class="item-action-label">{t("Vote to skip")}</span>
      {tally && (
        <span class="tab-count">
          {t("{votes} of {needed}", { votes: tally.votes, needed: tally.needed })}
        </span>
      )}
    </Button>
  );
}
