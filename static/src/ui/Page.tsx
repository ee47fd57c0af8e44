import { type LucideIcon, Play } from "lucide-preact";
import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import { resolve } from "../net/http.ts";
import { LanguagePicker } from "./LanguagePicker.tsx";

export function useTitle(title: string | undefined): void {
  useEffect(() => {
    document.title = title ? `${title} · Matinee` : "Matinee";
  }, [title]);
}

export function Brand() {
  return (
    <a class="brand" href={resolve(".").href} aria-label={t("Matinee, front page")}>
      <span class="brand-mark">
        <Play size={13} fill="currentColor" aria-hidden="true" />
      </span>
      <span class="brand-name">Matinee</span>
    </a>
  );
}

/** What every page shows at its top right. */
export const PageCorner = createContext<ComponentChildren>(null);

/** The frame of every screen outside a room. */
export function Page(props: { title?: string; children: ComponentChildren }) {
  useTitle(props.title);
  const corner = useContext(PageCorner);
  return (
    <div class="page">
      <header class="page-header">
        <Brand />
        {corner}
      </header>
      <main class="page-body">{props.children}</main>
      <footer class="page-footer">
        <LanguagePicker />
        <a
          class="small muted"
          href={resolve("third-party-notices.txt").href}
          target="_blank"
          rel="noopener"
        >
          {t("Third-party licences")}
        </a>
      </footer>
    </div>
  );
}

/** A whole screen with one message. `children` are the actions that it offers. */
export function Notice(props: {
  icon: LucideIcon;
  title: string;
  text: string;
  /** For a message that the front page would repeat. */
  noHomeLink?: boolean;
  children?: ComponentChildren;
}) {
  return (
    <Page title={props.title}>
      <div class="card stack notice">
        <span class="icon-disc">
          <props.icon size={24} aria-hidden="true" />
        </span>
        <div class="stack" role="alert">
          <h1>{props.title}</h1>
          <p class="muted">{props.text}</p>
        </div>
        {props.children}
        {!props.noHomeLink && (
          <a class="button button-quiet" href={resolve(".").href}>
            {t("Go to the front page")}
          </a>
        )}
      </div>
    </Page>
  );
}

export function Loading({ label }: { label: string }) {
  return (
    <p class="row muted loading" role="status">
      <span class="spinner" />
      {label}
    </p>
  );
}

/** What a list or panel shows when it has nothing else. */
export function Empty(props: { icon: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <props.icon size={26} strokeWidth={1.5} aria-hidden="true" />
      <p class="empty-title">{props.title}</p>
      <p class="small">{props.children}</p>
    </div>
  );
}
