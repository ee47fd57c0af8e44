// Who is in the call and who is speaking: as faces in the strip, and as a list with a volume for each.

import { SlidersHorizontal, Users } from "lucide-preact";
import { t } from "../language/text.ts";
import type { VoiceSeat } from "../net/protocol.ts";
import { Avatar } from "../ui/Avatar.tsx";
import { Check } from "../ui/Field.tsx";
import { formatNumber, formatPercent } from "../ui/format.ts";
import { Popover } from "../ui/Popover.tsx";
import { type ActiveCall, isMicOpen, pushToTalk, volumeOf, volumes } from "./state.ts";

const STATES = {
  connecting: t("Connecting…"),
  failed: t("Cannot connect"),
  paused: t("call::Paused"),
  muted: t("Microphone off"),
  speaking: t("Speaking"),
  connected: t("Listening"),
};

function stateOf(seat: VoiceSeat, call: ActiveCall): keyof typeof STATES {
  if (seat.id === call.seat) {
    if (!isMicOpen()) return "muted";
    return call.speaking.value ? "speaking" : "connected";
  }
  const peer = call.peers.value.get(seat.id);
  if (peer?.status.value !== "connected") return peer?.status.value ?? "connecting";
  // A page could say that it is muted and send sound all the same.
  if (peer.speaking.value) return "speaking";
  return peer.silence.value ?? "connected";
}

export function Faces({ seats, call }: { seats: VoiceSeat[]; call: ActiveCall }) {
  return (
    <ul class="voice-faces grow" aria-hidden="true">
      {seats.map((seat) => (
        <li key={seat.id} data-state={stateOf(seat, call)} title={seat.user.name}>
          <Avatar user={seat.user} />
        </li>
      ))}
    </ul>
  );
}

interface Props {
  /** Undefined until it is known. */
  seats: VoiceSeat[] | undefined;
  call: ActiveCall | undefined;
  onOpen(): void;
}

export function CallPeople({ seats, call, onOpen }: Props) {
  return (
    <span class="voice-people" onClickCapture={onOpen}>
      <Popover label={t("Who is in the call")} icon={call ? SlidersHorizontal : Users}>
        {seats?.length === 0 && <p class="voice-person muted">{t("Nobody is in the call.")}</p>}
        <ul>
          {seats?.map((seat) => (
            <Person key={seat.id} seat={seat} call={call} />
          ))}
        </ul>
        {call && (
          <div class="voice-options">
            <Check
              label={t("Push to talk")}
              checked={pushToTalk.value}
              onChange={(on) => (pushToTalk.value = on)}
            />
            <p class="voice-hint">{t("Hold V, or the microphone button, while you speak.")}</p>
          </div>
        )}
      </Popover>
      {!call && !!seats?.length && <span class="voice-count">{formatNumber(seats.length)}</span>}
    </span>
  );
}

function Person({ seat, call }: { seat: VoiceSeat; call: ActiveCall | undefined }) {
  const { user } = seat;
  const state = call && stateOf(seat, call);
  const volume = volumeOf(user.id);
  return (
    <li class="voice-person row" data-state={state}>
      <Avatar user={user} />
      <div class="grow">
        <p class="truncate">
          <bdi>{user.name}</bdi>
        </p>
        {state && <p class="voice-hint">{STATES[state]}</p>}
      </div>
      {call && seat.id !== call.seat && (
        <input
          type="range"
          class="slider"
          dir="ltr"
          aria-label={t("Volume of {name}", { name: user.name })}
          aria-valuetext={formatPercent(volume)}
          min={0}
          max={1}
          step={0.05}
          value={volume}
          style={{ "--filled": volume }}
          onInput={({ currentTarget }) => {
            volumes.value = { ...volumes.value, [user.id]: currentTarget.valueAsNumber };
          }}
        />
      )}
    </li>
  );
}
