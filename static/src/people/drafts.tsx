// Edits to a room's forms. They last until they are saved or discarded, even through a reload.

import { type Signal, signal } from "@preact/signals";
import { user } from "../accounts/session.ts";
import { t } from "../language/text.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { remembered } from "../ui/remembered.ts";

type Values = Record<string, string | boolean>;
type TextKey<Form> = { [Key in keyof Form]: string extends Form[Key] ? Key : never }[keyof Form];

const drafts = new WeakMap<RoomStore, Map<string, Signal<Partial<Values>>>>();

/** The one form whose edits are never written to storage. */
export const SECRET_FORM = "password";

function editsOf(room: RoomStore, form: string): Signal<Partial<Values>> {
  const forms = drafts.get(room) ?? new Map();
  drafts.set(room, forms);
  if (!forms.has(form)) {
    const key = `edits.${room.id}.${user.value?.id}.${form}`;
    forms.set(form, form === SECRET_FORM ? signal({}) : remembered(key, {}, "sessionStorage"));
  }
  return forms.get(form);
}

export function hasEdits(room: RoomStore, form: string): boolean {
  return Object.keys(editsOf(room, form).value).length > 0;
}

/** Holds only what was touched, so that the rest follows `saved` and saving keeps others' changes. */
export function useDraft<Form extends Values>(form: string, saved: Form) {
  const stored = editsOf(useRoom(), form) as Signal<Partial<Form>>;
  const keepUnlike = (edits: Partial<Form>, other: Partial<Form>) =>
    Object.fromEntries(
      Object.entries(edits).filter(([key, value]) => value !== other[key]),
    ) as Partial<Form>;
  const change = (changes: Partial<Form>) => {
    const asSaved = Object.entries(changes).filter(([key, value]) => value === saved[key]);
    const undone = Object.fromEntries(asSaved) as Partial<Form>;
    stored.value = keepUnlike({ ...stored.value, ...changes }, undone);
  };
  const edits = stored.value;
  return {
    edits,
    values: { ...saved, ...edits } as Form,
    edited: Object.keys(edits).length > 0,
    change,
    /** Drops the edits of this render. Any made since, as during a slow save, stay. */
    clear() {
      stored.value = keepUnlike(stored.value, edits);
    },
    /** For a <Field>. */
    text: (key: TextKey<Form>) =>
      ({
        get value() {
          return (stored.value[key] ?? saved[key]) as string;
        },
        set value(text: string) {
          change({ [key]: text } as Partial<Form>);
        },
      }) as Signal<string>,
  };
}

export function SaveRow(props: { edited: boolean; busy: boolean; onDiscard(): void }) {
  return (
    <div class="dialog-actions save-row">
      {props.edited && (
        <>
          <p class="flag small">{t("Not saved yet")}</p>
          <Button tone="quiet" onClick={props.onDiscard}>
            {t("Discard")}
          </Button>
        </>
      )}
      <Button type="submit" tone="primary" disabled={props.busy}>
        {t("Save")}
      </Button>
    </div>
  );
}
