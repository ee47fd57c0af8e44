import { signal } from "@preact/signals";
import {
  CircleUser,
  KeyRound,
  LogIn,
  LogOut,
  type LucideIcon,
  MonitorOff,
  Pencil,
  ShieldCheck,
  Trash2,
  UserPlus,
} from "lucide-preact";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import { retry } from "../net/retry.ts";
import { Avatar } from "../ui/Avatar.tsx";
import { Button, IconButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { LanguagePicker } from "../ui/LanguagePicker.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { Administration } from "./Administration.tsx";
import { close, openDialog, show } from "./dialogs.tsx";
import { ChangePassword, DeleteSelf, Rename, SignIn, SignOutEverywhere, SignUp } from "./forms.tsx";
import { SignOnFailed } from "./SignOnButton.tsx";
import { changeSession, loadSession, session, user } from "./session.ts";
import { noteSignOut } from "./signOn.ts";

export type Entry = [label: string, icon: LucideIcon, onClick: () => void];

/** What the page that opened the menu adds to it. */
const pageEntries = signal<Entry[]>([]);

export function AccountButton({ extras = [] }: { extras?: Entry[] }) {
  const open = () => {
    pageEntries.value = extras;
    openDialog.value = "menu";
  };
  if (user.value === undefined) return null;
  if (user.value) return <IconButton label={t("Account")} icon={CircleUser} onClick={open} />;
  return (
    <Button tone="quiet" icon={LogIn} onClick={show("sign-in")}>
      {t("Sign in")}
    </Button>
  );
}

/** On a page outside a room, which may be showing because the login has just ended. */
export function AccountCorner() {
  useEffect(() => {
    const mounted = new AbortController();
    // If the server is unreachable, the page's own requests say so.
    retry(loadSession, { signal: mounted.signal }).catch(() => {});
    return () => mounted.abort();
  }, []);
  return <AccountButton />;
}

function signOut(): void {
  close();
  noteSignOut();
  changeSession("DELETE /api/sessions/current").catch(toastError);
}

function Menu() {
  if (!session.value?.user) return null;
  const { user: me, account, may } = session.value;
  const rename: Entry = [t("Change name"), Pencil, show("rename")];
  const entries: (Entry | false)[] = account
    ? [
        account.admin && [t("Administration"), ShieldCheck, show("administration")],
        rename,
        !account.sso && [t("Change password"), KeyRound, show("password")],
        [t("Sign out"), LogOut, signOut],
        [t("Sign out everywhere"), MonitorOff, show("sign-out-everywhere")],
        [t("Delete account"), Trash2, show("delete")],
      ]
    : [
        may.sign_up && [t("Create an account"), UserPlus, show("sign-up")],
        [t("Sign in"), LogIn, show("sign-in")],
        rename,
        [t("Sign out"), LogOut, show("delete")],
      ];
  for (const [label, icon, act] of pageEntries.value.toReversed()) {
    const leaveFor = () => {
      close();
      act();
    };
    entries.unshift([label, icon, leaveFor]);
  }
  return (
    <Dialog title={t("Account")} onClose={close}>
      <div class="row">
        <Avatar user={me} />
        <div class="grow">
          <p class="truncate">
            <bdi>{me.name}</bdi>
          </p>
          <p class="muted small truncate">
            <bdi>{account?.username ?? t("A guest: only this browser knows you")}</bdi>
          </p>
        </div>
      </div>
      <div class="account-menu">
        {entries
          .filter((entry) => entry !== false)
          .map(([label, icon, onClick]) => (
            <Button key={label} tone="quiet" icon={icon} onClick={onClick}>
              {label}
            </Button>
          ))}
      </div>
      <LanguagePicker />
    </Dialog>
  );
}

const DIALOGS = {
  menu: Menu,
  "sign-in": SignIn,
  "sign-on-failed": SignOnFailed,
  "sign-up": SignUp,
  rename: Rename,
  password: ChangePassword,
  "sign-out-everywhere": SignOutEverywhere,
  delete: DeleteSelf,
  administration: Administration,
};

export function AccountDialogs() {
  const Open = openDialog.value && DIALOGS[openDialog.value];
  return Open ? <Open /> : null;
}
