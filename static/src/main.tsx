import { t } from "./language/text.ts";
import "./styles.css";
import { render } from "preact";
import { AccountCorner, AccountDialogs } from "./accounts/AccountMenu.tsx";
import { banned, keepSessionFresh, signInCount } from "./accounts/session.ts";
import { finishing, finishSignOn } from "./accounts/signOn.ts";
import { BannedEverywhere } from "./pages/Ended.tsx";
import { Home } from "./pages/Home.tsx";
import { RoomRoute } from "./pages/RoomRoute.tsx";
import { Setup } from "./pages/Setup.tsx";
import { Loading, Page, PageCorner } from "./ui/Page.tsx";
import { route } from "./ui/route.ts";
import { Toasts } from "./ui/Toasts.tsx";

function App() {
  if (finishing.value) {
    return (
      <Page>
        <Loading label={t("Signing you in…")} />
      </Page>
    );
  }
  const { room, invite, setup, visit } = route.value;
  const key = `${signInCount.value} ${visit}`;
  const front = setup ? <Setup secret={setup} /> : <Home key={key} />;
  const page = room ? <RoomRoute key={key} id={room} invite={invite} /> : front;
  return (
    <PageCorner.Provider value={<AccountCorner />}>
      {banned.value ? <BannedEverywhere /> : page}
      <AccountDialogs />
      <Toasts />
    </PageCorner.Provider>
  );
}

finishSignOn();
keepSessionFresh();
render(<App />, document.getElementById("app") as HTMLElement);
