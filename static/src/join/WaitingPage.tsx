import { Hourglass } from "lucide-preact";
import { api } from "../net/http.ts";
import { Button } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { Notice } from "../ui/Page.tsx";
import { useSubmit } from "../ui/useSubmit.ts";

export function WaitingPage({ room, onWithdrawn }: { room: string; onWithdrawn(): void }) {
  const { onSubmit, busy, error } = useSubmit(() =>
    api("DELETE", `rooms/${room}/join`).then(onWithdrawn),
  );
  const text = "Keep this page open. You will go in as soon as a host approves.";
  return (
    <Notice icon={Hourglass} title="Waiting to be let in" text={text}>
      <FormError message={error} />
      <Button disabled={busy} onClick={onSubmit}>
        Stop waiting
      </Button>
    </Notice>
  );
}
