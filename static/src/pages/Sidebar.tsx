import { useSignal } from "@preact/signals";
import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren, ComponentType } from "preact";
import { count } from "../ui/format.ts";

export interface Tab {
  label: string;
  icon: LucideIcon;
  /** Fills a flex column, and stays mounted while hidden. See "panel-list" and "panel-bar". */
  Panel: ComponentType<{ visible: boolean }>;
  count?: number;
  /** How many wait there to be read. */
  mentions?: number;
}

const ARROWS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

/** `children` stand above the tabs. */
export function Sidebar({ tabs, children }: { tabs: Tab[]; children: ComponentChildren }) {
  const chosen = useSignal("");
  const current = tabs.find((tab) => tab.label === chosen.value) ?? tabs[0];

  const choose = (label: string) => {
    chosen.value = label;
    document.getElementById(`tab-${label}`)?.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = ARROWS[event.key];
    const next = step && current && tabs.at((tabs.indexOf(current) + step) % tabs.length);
    if (!next) return;
    event.preventDefault();
    choose(next.label);
  };

  return (
    <aside class="sidebar" aria-label="Room panels">
      {children}
      <div class="tabs" role="tablist" hidden={!current} onKeyDown={onKeyDown}>
        {tabs.map((tab) => (
          <button
            key={tab.label}
            id={`tab-${tab.label}`}
            type="button"
            class="tab"
            role="tab"
            aria-selected={tab === current}
            aria-controls={`panel-${tab.label}`}
            tabIndex={tab === current ? 0 : -1}
            onClick={() => choose(tab.label)}
          >
            <tab.icon size={16} aria-hidden="true" />
            {tab.label}
            {tab.count ? <span class="tab-count">{tab.count}</span> : null}
            {tab.mentions ? (
              <span
                class="tab-count tab-mentions"
                role="img"
                aria-label={count(tab.mentions, "unread mention")}
              >
                @{tab.mentions}
              </span>
            ) : null}
          </button>
        ))}
      </div>
      {tabs.map((tab) => (
        <div
          key={tab.label}
          id={`panel-${tab.label}`}
          class="panel"
          role="tabpanel"
          aria-labelledby={`tab-${tab.label}`}
          hidden={tab !== current}
        >
          <tab.Panel visible={tab === current} />
        </div>
      ))}
    </aside>
  );
}
