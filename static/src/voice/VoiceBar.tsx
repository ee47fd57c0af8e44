// The strip above the side panel's tabs. It takes its space from the panel, never from the film.

import { useSignal } from "@preact/signals";
import { Headphones, PhoneOff, X } from "lucide-preact";
import { useEffect, useMemo } from "preact/hooks";
import { t } from "../language/text.ts";
import { messageOf } from "../net/errors.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { CallPeople, Faces } from "./CallPeople.tsx";
import { MicButton } from "./MicButton.tsx";
import type { ActiveCall } from "./state.ts";

export function VoiceBar() {
  const room = useRoom();
  const call = useSignal<ActiveCall | undefined>(undefined);
  const joining = useSignal(false);
  const asked = useSignal(false);
  const problem = useSignal<string | undefined>(undefined);
  const dismissed = useSignal<string | undefined>(undefined);
  const lifetime = useMemo(() => new AbortController(), []);
  useEffect(
    () => () => {
      lifetime.abort();
      call.value?.leave();
    },
    [],
  );

  const ended = (reason?: string) => {
    call.value = undefined;
    problem.value = reason;
  };
  const join = async () => {
    if (joining.value) return;
    joining.value = asked.value = true;
    problem.value = dismissed.value = undefined;
    try {
      const { joinCall } = await import("./call.ts").catch(() => {
        throw new Error(
          t("The call could not be loaded. Check your connection, and reload the page."),
        );
      });
      call.value = await joinCall(room, ended, lifetime.signal);
      if (lifetime.signal.aborted) call.value.leave();
    } catch (error) {
      problem.value = messageOf(error);
    } finally {
      joining.value = false;
    }
  };

  const mayTalk = room.can("voice.talk");
  // A note that they may not talk must not outlast a timeout.
  useEffect(() => {
    if (mayTalk) problem.value = undefined;
  }, [mayTalk]);
  if (!mayTalk && !problem.value) return null;
  const isSmall = room.isSmall();
  // In a larger room the roster is observed only on request, which saves work for everyone who joins.
  const seats = isSmall || asked.value ? room.observe("voice").value?.seats : undefined;
  const active = call.value;
  const trouble = active && troubleOf(active);
  return (
    <section class="voice" aria-label={t("Voice call")} data-player-keys>
      {mayTalk && (
        <div class="voice-bar">
          {/* One button in one place, so that the keyboard's focus survives joining and leaving. */}
          <Button
            class={active ? "button-icon" : "voice-join"}
            tone={active ? "danger" : "plain"}
            icon={active ? PhoneOff : Headphones}
            aria-label={active && t("Leave voice")}
            title={active && t("Leave voice")}
            aria-describedby={active ? undefined : "voice-privacy"}
            aria-busy={joining.value}
            onClick={active ? () => active.leave() : join}
          >
            {!active && t("Join voice")}
          </Button>
          {active ? (
            <>
              <MicButton />
              <Faces seats={seats ?? []} call={active} />
            </>
          ) : (
            <p id="voice-privacy" class="voice-hint grow">
              {joining.value
                ? t("Starting the microphone…")
                : t("Others in the call can see your IP address.")}
            </p>
          )}
          {(active || (seats ? seats.length > 0 : !isSmall)) && (
            <CallPeople seats={seats} call={active} onOpen={() => (asked.value = true)} />
          )}
        </div>
      )}
      <div role="status">
        {problem.value && (
          <Note text={problem.value} onDismiss={() => (problem.value = undefined)} />
        )}
        {trouble && trouble !== dismissed.value && (
          <Note text={trouble} onDismiss={() => (dismissed.value = trouble)} />
        )}
      </div>
    </section>
  );
}

function troubleOf(call: ActiveCall): string | undefined {
  const statuses = [...call.peers.value.values()].map((peer) => peer.status.value);
  if (statuses.length && statuses.every((status) => status === "paused")) {
    return t("The call is paused until the server can be reached again.");
  }
  if (!statuses.includes("failed")) return;
  return call.hasRelay.value
    ? t("Someone cannot be reached, even through the relay. A firewall or VPN may be in the way.")
    : t(
        "Someone cannot be reached. This server has no relay, which calls between networks need. Ask whoever runs it to add one.",
      );
}

function Note({ text, onDismiss }: { text: string; onDismiss(): void }) {
  return (
    <div class="voice-note row">
      <p class="grow">{text}</p>
      <IconButton label={t("Dismiss")} icon={X} onClick={onDismiss} />
    </div>
  );
}
