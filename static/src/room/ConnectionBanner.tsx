import { useSignal } from "@preact/signals";
import { TriangleAlert } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { useRoom } from "./context.ts";

/** A node's restart is over sooner than this, and should not make the page jump. */
const PATIENCE_MS = 1_500;

export function ConnectionBanner() {
  const status = useRoom().link.status.value;
  const lasting = useSignal(false);
  useEffect(() => {
    lasting.value = false;
    const timer = setTimeout(() => {
      lasting.value = true;
    }, PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [status]);

  return (
    <div class="connection" role="status">
      {status === "reconnecting" && lasting.value && (
        <p class="connection-note row">
          <span class="spinner" />
          Connection lost. Reconnecting…
        </p>
      )}
      {status === "blocked" && (
        <p class="connection-note row">
          <TriangleAlert size={16} aria-hidden="true" />
          The server answers, but its live connection does not open. A proxy is probably not passing
          WebSocket upgrades: whoever runs this server should forward the Upgrade and Connection
          headers.
        </p>
      )}
    </div>
  );
}
