import "./home.css";
import { session, user } from "../join/session.ts";
import { Page } from "../ui/Page.tsx";
import { CreateRoom } from "./CreateRoom.tsx";
import { MyRoomList, OpenRoomList } from "./RoomLists.tsx";

export function Home() {
  return (
    <Page>
      <div class="home-pitch">
        <h1>Watch together, wherever you are</h1>
        <p class="muted">
          Open a room, paste a video link and invite your friends. When one of you pauses, everyone
          does.
        </p>
      </div>
      <div class="home-columns">
        <CreateRoom />
        <div class="stack home-lists">
          {user.value && <MyRoomList />}
          {(user.value || session.value?.may.be_guest) && <OpenRoomList />}
        </div>
      </div>
    </Page>
  );
}
