import { Clock, TriangleAlert } from "lucide-preact";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { toastWithAction } from "../ui/Toasts.tsx";
import { type Unsent, useOutbox } from "./outbox.ts";

interface UnsentProps {
  message: Unsent;
  /** Called when one of its buttons is about to go, and the focus with it. */
  onHandled(): void;
}

/** A message that is waiting to be sent, or was refused. Only its writer sees it. */
export function UnsentRow({ message, onHandled }: UnsentProps) {
  const room = useRoom();
  const outbox = useOutbox();
  const { id, text, error } = message;
  const Icon = error ? TriangleAlert : Clock;
  const connected = room.connection.status.value === "open";
  const discard = () => {
    outbox.remove(id);
    toastWithAction(t("Message discarded"), t("Undo"), () => outbox.put(message));
  };
  const button = (label: string, action: () => void) => (
    <Button
      onClick={() => {
        action();
        onHandled();
      }}
    >
      {label}
    </Button>
  );
  return (
    <div class="unsent" data-refused={Boolean(error)}>
      <Icon size={15} aria-hidden="true" />
      <div>
        <p class="unsent-text" dir="auto">
          {text}
        </p>
        {error ? (
          <p class="unsent-status" role="alert">
            {t("Not sent. {reason}", { reason: error })}
          </p>
        ) : (
          <p class="unsent-status">
            {connected ? t("Sending…") : t("Will be sent when you reconnect")}
          </p>
        )}
      </div>
      {error && (
        <div class="unsent-actions">
          {button(t("Try again"), () => outbox.retry(message))}
          {room.can("chat.send") && button(t("Edit"), () => outbox.edit(message))}
          {button(t("Discard"), discard)}
        </div>
      )}
    </div>
  );
}
