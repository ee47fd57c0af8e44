import { Languages } from "lucide-preact";
import { changeLanguage, language, offered } from "../language/current.ts";
import { t } from "../language/text.ts";
import { toast } from "./Toasts.tsx";

function ownName(tag: string): string {
  const name = new Intl.DisplayNames(tag, { type: "language" }).of(tag) ?? tag;
  return name.charAt(0).toLocaleUpperCase(tag) + name.slice(1);
}

function choose(select: HTMLSelectElement): void {
  try {
    changeLanguage(select.value);
  } catch {
    toast(t("This browser keeps no settings for this site. Change its own language instead."));
  }
  // The reload may be called off, as during an upload.
  select.value = language;
}

export function LanguagePicker() {
  if (offered.length < 2) return null;
  return (
    <label class="row language-picker muted small">
      <Languages size={17} aria-hidden="true" />
      <select
        class="input"
        aria-label={t("Language")}
        value={language}
        onChange={({ currentTarget }) => choose(currentTarget)}
      >
        {offered.map((tag) => (
          <option key={tag} value={tag} lang={tag}>
            {ownName(tag)}
          </option>
        ))}
      </select>
    </label>
  );
}
