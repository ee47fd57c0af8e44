// When newcomers may write, and everyone who may not write now.

import { useSignal } from "@preact/signals";
import { t } from "../language/text.ts";
import type { Person, Settings } from "../net/protocol.ts";
import { SaveRow, useDraft } from "../people/drafts.tsx";
import {
  describeMute,
  NewcomerSelect,
  newcomerFields,
  newcomerRule,
  UNMUTE_LABELS,
} from "../people/mutes.tsx";
import { NewcomerList } from "../people/NewcomerList.tsx";
import { PersonActions } from "../people/PersonActions.tsx";
import { PersonRow } from "../people/PersonRow.tsx";
import { mayManage } from "../people/roles.tsx";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { ShowMore } from "../ui/ShowMore.tsx";
import { toast, toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { usePeople } from "./usePeople.ts";

export function MutedSection() {
  const room = useRoom();
  const settings = room.observe("settings").value;
  const newcomers = room.observe("newcomers").value;
  const managing = useSignal<Person | undefined>(undefined);
  const { items, more, error, reload } = usePeople("muted");
  const unmute = (user: string) => () =>
    room.command("member.mute", { user, muted: false }).then(reload, toastError);
  return (
    <>
      {settings && <NewcomerForm settings={settings} />}
      {items?.length === 0 && newcomers?.count === 0 && (
        <p class="muted ruled">{t("Nobody is muted, or waiting to write.")}</p>
      )}
      {!!items?.length && (
        <ul class="ruled" aria-label={t("Muted people")}>
          {items.map(({ mute, ...person }) => (
            <PersonRow key={person.id} person={person} note={mute && describeMute(mute)}>
              {mute && mayManage(room, person.role) && room.can("chat.send") && (
                <Button onClick={unmute(person.id)}>{UNMUTE_LABELS[mute.reason]}</Button>
              )}
            </PersonRow>
          ))}
        </ul>
      )}
      <ShowMore more={more} error={error} />
      {!!newcomers?.count && (
        <div class="stack ruled">
          <NewcomerList newcomers={newcomers} manage={(person) => (managing.value = person)} />
        </div>
      )}
      {managing.value && (
        <PersonActions person={managing.value} onClose={() => (managing.value = undefined)} />
      )}
    </>
  );
}

function NewcomerForm({ settings }: { settings: Settings }) {
  const room = useRoom();
  const draft = useDraft("Muted", { rule: newcomerRule(settings) });
  const { onSubmit, busy, error } = useSubmit(async () => {
    await room.command("newcomers.configure", newcomerFields(draft.values.rule));
    draft.clear();
    toast(t("Settings saved"));
  });
  return (
    <form class="stack" onSubmit={onSubmit}>
      <div class="field">
        <NewcomerSelect rule={draft.values.rule} onChange={(rule) => draft.change({ rule })} />
        <p class="muted small">
          {t(
            "Until then they watch and read. Choosing “At once” also frees those who are waiting.",
          )}
        </p>
      </div>
      <FormError message={error} />
      <SaveRow edited={draft.edited} busy={busy} onDiscard={draft.clear} />
    </form>
  );
}
