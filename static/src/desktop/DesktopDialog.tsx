// The steps for watching in a desktop player, through Syncplay, and the keys that it uses.

import { useSignal } from "@preact/signals";
import { Copy, KeyRound, Trash2 } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { rich, t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { PlayerKey } from "../net/protocol.ts";
import { publicUrl } from "../net/site.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { copyText } from "../ui/clipboard.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { formatDateTime } from "../ui/format.ts";
import { Loading } from "../ui/Page.tsx";
import { toast, toastError } from "../ui/Toasts.tsx";
import { useFetched, useSubmit } from "../ui/useRequest.ts";
import { revokeKey, useKeys } from "./keys.ts";
import { commandLine, serverAddress, trustedDomains } from "./syncplay.ts";

export const DESKTOP_TITLE = t("Open in a desktop player");

const VALUES = {
  address: {
    label: t("Server address"),
    action: t("Copy server address"),
    copied: t("Server address copied"),
  },
  password: {
    label: t("Server password"),
    action: t("Copy server password"),
    copied: t("Server password copied"),
  },
  room: {
    label: t("Default room"),
    action: t("Copy default room"),
    copied: t("Default room copied"),
  },
  command: {
    label: t("Command line"),
    action: t("Copy command line"),
    copied: t("Command line copied"),
  },
  domains: {
    label: t("Trusted domains"),
    action: t("Copy trusted domains"),
    copied: t("Trusted domains copied"),
  },
};

export function DesktopDialog({ onClose }: { onClose(): void }) {
  const room = useRoom();
  const attempts = useSignal(0);
  const { reply, error, loading } = useFetched(
    () => api("GET /api/rooms/{room}/player-keys", { room: room.id }),
    [attempts.value],
  );
  return (
    <Dialog title={DESKTOP_TITLE} onClose={onClose}>
      {/* It takes the focus, or Tab would start after the steps, which load later. */}
      <p class="desktop-intro muted" tabIndex={-1}>
        {t(
          "Watch with this room in mpv or VLC. You need that player and Syncplay on your computer.",
        )}
      </p>
      {loading && <Loading label={t("Loading…")} />}
      {!loading && <FormError message={error} />}
      {error && <Button onClick={() => attempts.value++}>{t("Try again")}</Button>}
      {reply && <Contents port={reply.port} listed={reply.items} />}
    </Dialog>
  );
}

function Contents({ port, listed }: { port: number | null; listed: PlayerKey[] }) {
  const { items, fresh, make } = useKeys(listed);
  return (
    <>
      {port === null ? (
        <p>
          {rich(
            "Whoever runs this server has not turned desktop players on. The option for that is {option}.",
            { option: <code class="desktop-option">--syncplay-port</code> },
          )}
        </p>
      ) : (
        <Steps address={serverAddress(publicUrl(), port)} password={fresh?.key} make={make} />
      )}
      {items.length > 0 && <KeyList items={items} fresh={fresh?.id} />}
    </>
  );
}

function Steps(props: { address: string; password: string | undefined; make(): Promise<void> }) {
  const { address, password } = props;
  const room = useRoom();
  const domains = trustedDomains(publicUrl());
  return (
    <ol class="desktop-steps">
      <li>
        <p>
          {t(
            "Make a personal key. It acts as you in this room: it can watch, control and chat as you may, and can manage nothing. It ends when you leave the room or sign out.",
          )}
        </p>
        {password ? <KeyMade /> : <MakeKey make={props.make} />}
      </li>
      <li>
        <p>{t("Start Syncplay, and fill in:")}</p>
        <Value of="address" text={address} />
        <Value of="password" text={password} />
        <Value of="room" text={room.id} />
        <p>{t("Or start it from a terminal:")}</p>
        <Value of="command" text={password && commandLine(address, room.id, password)} />
      </li>
      <li>
        <p>
          {domains.length > 1
            ? rich(
                "So that this server's films open, add both lines under <b>Advanced › Set trusted domains</b>. A link to another site needs that site there too.",
              )
            : rich(
                "So that this server's films open, add this under <b>Advanced › Set trusted domains</b>. A link to another site needs that site there too.",
              )}
        </p>
        <Value of="domains" text={domains.join("\n")} />
      </li>
      <li>
        {rich(
          "When everyone plays their own copy, Syncplay finds yours by its name. Add its folder under <b>File › Set media directories</b>.",
        )}
      </li>
      <li>{t("Mute or close this page, or you will hear everything twice.")}</li>
    </ol>
  );
}

function MakeKey({ make }: { make(): Promise<void> }) {
  const { onSubmit, busy, error } = useSubmit(make);
  // It is never disabled, which would cost it the focus.
  return (
    <>
      <Button tone="primary" icon={KeyRound} aria-busy={busy} onClick={onSubmit}>
        {busy ? t("Making a key…") : t("Make a key")}
      </Button>
      <FormError message={error} />
    </>
  );
}

/** It takes the button's place and its focus, so a second Enter does nothing. */
function KeyMade() {
  const note = useRef<HTMLParagraphElement>(null);
  useLayoutEffect(() => note.current?.focus(), []);
  return (
    <p ref={note} class="desktop-made" tabIndex={-1}>
      {t("Your key is the server password below. Copy it now: it is not shown again.")}
    </p>
  );
}

/** With no `text`, it waits for a key. */
function Value({ of, text }: { of: keyof typeof VALUES; text: string | undefined }) {
  const { label, action, copied } = VALUES[of];
  const shown = useRef<HTMLElement>(null);
  const copy = async () => {
    if (await copyText(text ?? "")) return toast(copied);
    if (shown.current) getSelection()?.selectAllChildren(shown.current);
    toast(t("The browser refused to copy. The text is selected, so copy it yourself."), "error");
  };
  return (
    <div class="desktop-value row">
      <dl class="grow">
        <dt class="muted small">{label}</dt>
        <dd>
          {text ? (
            <code ref={shown}>{text}</code>
          ) : (
            <i class="muted small">{t("Make a key first")}</i>
          )}
        </dd>
      </dl>
      <IconButton label={action} icon={Copy} disabled={!text} onClick={copy} />
    </div>
  );
}

function KeyList({ items, fresh }: { items: PlayerKey[]; fresh: string | undefined }) {
  const revoke = (id: string) => revokeKey(id).then(() => toast(t("Key revoked")), toastError);
  return (
    <section class="desktop-keys ruled">
      <h3>{t("Your keys for this room")}</h3>
      <ul aria-label={t("Your keys")}>
        {items.map(({ id, created_at }) => (
          <li key={id} class="row">
            <p class="grow">
              {t("key::Made {date}", { date: formatDateTime(created_at) })}
              {id === fresh && <span class="muted small"> · {t("key::shown above")}</span>}
            </p>
            <IconButton
              label={t("Revoke the key made {date}", { date: formatDateTime(created_at) })}
              icon={Trash2}
              onClick={() => revoke(id)}
            />
          </li>
        ))}
      </ul>
    </section>
  );
}
