import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { formatFixed } from "../ui/format.ts";
import { usePlayer } from "./state.ts";

/** Slow enough to read. */
const REFRESH_MS = 500;
const IN_SYNC_MS = 50;

/** How far this viewer is from the room. */
export function SyncBadge() {
  const player = usePlayer();
  const { clock, connection } = useRoom();
  const drift = useSignal<number | undefined>(undefined);
  useEffect(() => {
    const timer = setInterval(() => {
      drift.value = player.drift.value;
    }, REFRESH_MS);
    return () => clearInterval(timer);
  }, [player, drift]);

  if (connection.status.value !== "open") return <span class="sync">{t("Offline")}</span>;
  if (drift.value === undefined) return null;
  const ms = Math.round(Math.abs(drift.value) * 1000);
  const amount =
    ms < 1000 ? t("{ms} ms", { ms }) : t("{seconds} s", { seconds: formatFixed(ms / 1000, 1) });
  const close = ms <= IN_SYNC_MS;
  const missing = player.loaded.value?.missingParts.find((part) => part !== "length");
  const state = missing
    ? { picture: t("No picture"), sound: t("No sound") }[missing]
    : t("In sync");
  const roundTrip = Math.round(clock.roundTrip.value ?? 0);
  return (
    <span
      class="sync"
      data-close={close && !missing}
      title={t(
        "How far your picture is from the room's. Round trip to the server: {roundTrip} ms.",
        { roundTrip },
      )}
    >
      {close
        ? `${state} · ${amount}`
        : drift.value > 0
          ? t("{amount} ahead", { amount })
          : t("{amount} behind", { amount })}
    </span>
  );
}
