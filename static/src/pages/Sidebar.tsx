import { useSignal } from "@preact/signals";
import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren, ComponentType } from "preact";
import { direction } from "../language/current.ts";
import { t } from "../language/text.ts";
import { formatNumber } from "../ui/format.ts";

export interface Tab {
  id: string;
  label: string;
  icon: LucideIcon;
  /** Fills a flex column, and stays mounted while hidden. See "panel-list" and "panel-bar". */
  Panel: ComponentType<{ visible: boolean }>;
  count?: number;
  /** How many wait there to be read. */
  mentions?: number;
}

const RIGHT = direction === "rtl" ? -1 : 1;
const ARROWS: Record<string, number> = { ArrowLeft: -RIGHT, ArrowRight: RIGHT };

/** `children` stand above the tabs. */
export function Sidebar({ tabs, children }: { tabs: Tab[]; children: ComponentChildren }) {
  const chosen = useSignal("");
  const current = tabs.find((tab) => tab.id === chosen.value) ?? tabs[0];

  const choose = (id: string) => {
    chosen.value = id;
    document.getElementById(`tab-${id}`)?.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = ARROWS[event.key];
    const next = step && current && tabs.at((tabs.indexOf(current) + step) % tabs.length);
    if (!next) return;
    event.preventDefault();
    choose(next.id);
  };

  return (
    <aside class="sidebar" aria-label={t("Room panels")}>
      {children}
      <div class="tabs" role="tablist" hidden={!current} onKeyDown={onKeyDown}>
        {tabs.map((tab) => (
          <button
            key={tab.id}
            id={`tab-${tab.id}`}
            type="button"
            class="tab"
            role="tab"
            aria-selected={tab === current}
            aria-controls={`panel-${tab.id}`}
            tabIndex={tab === current ? 0 : -1}
            onClick={() => choose(tab.id)}
          >
            <tab.icon size={16} aria-hidden="true" />
            <span class="truncate">{tab.label}</span>
            {tab.count ? <span class="tab-count">{formatNumber(tab.count)}</span> : null}
            {tab.mentions ? (
              <span
                class="tab-count tab-mentions"
                role="img"
                aria-label={t("{count, plural, one {# unread mention} other {# unread mentions}}", {
                  count: tab.mentions,
                })}
              >
                @{formatNumber(tab.mentions)}
              </span>
            ) : null}
          </button>
        ))}
      </div>
      {tabs.map((tab) => (
        <div
          key={tab.id}
          id={`panel-${tab.id}`}
          class="panel"
          role="tabpanel"
          aria-labelledby={`tab-${tab.id}`}
          hidden={tab !== current}
        >
          <tab.Panel visible={tab === current} />
        </div>
      ))}
    </aside>
  );
}
