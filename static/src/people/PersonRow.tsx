import type { ComponentChildren } from "preact";
import { t } from "../language/text.ts";
import type { Person } from "../net/protocol.ts";
import { Avatar } from "../ui/Avatar.tsx";

export function PersonRow(props: {
  person: Person;
  badge?: ComponentChildren;
  note?: ComponentChildren;
  connected?: boolean;
  children?: ComponentChildren;
}) {
  return (
    <li class="person">
      <span class="person-face" data-connected={props.connected}>
        <Avatar user={props.person} />
      </span>
      <div class="grow">
        <p>
          <bdi>{props.person.name}</bdi> {props.badge}
          {props.connected && <span class="visually-hidden"> {t("(connected)")}</span>}
        </p>
        <p class="muted small">{props.note}</p>
      </div>
      <div class="row person-actions">{props.children}</div>
    </li>
  );
}
