import { useSignal } from "@preact/signals";
import type { ComponentType } from "preact";
import { t } from "../language/text.ts";
import { Button } from "./Button.tsx";
import { Dialog } from "./Dialog.tsx";

export interface Section {
  label: string;
  Body: ComponentType<{ onDone(): void }>;
}

/** A dialog that shows one of its sections at a time. `isEdited` marks those with unsaved changes. */
export function SectionsDialog<Each extends Section>(props: {
  title: string;
  sections: Each[];
  isEdited?(section: Each): boolean;
  onClose(): void;
}) {
  const { title, sections, isEdited, onClose } = props;
  const chosen = useSignal<Each | undefined>(undefined);
  const current: Section | undefined =
    sections.find((section) => section === chosen.value) ?? sections[0];
  return (
    <Dialog title={title} onClose={onClose}>
      <nav class="sections" aria-label={t("Sections")}>
        {sections.map((section) => (
          <Button
            key={section.label}
            tone="quiet"
            aria-current={section === current}
            data-edited={isEdited?.(section)}
            onClick={() => (chosen.value = section)}
          >
            {section.label}
          </Button>
        ))}
      </nav>
      {current && <current.Body onDone={onClose} />}
    </Dialog>
  );
}
