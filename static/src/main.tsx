import "./ui/tokens.css";
import "./ui/base.css";
import { render } from "preact";
import { Home } from "./home/Home.tsx";
import { RoomGate } from "./join/RoomGate.tsx";
import { route } from "./net/route.ts";
import { Toasts } from "./ui/Toasts.tsx";

function App() {
  const { room, invite } = route.value;
  return (
    <>
      {room ? <RoomGate key={`${room} ${invite}`} id={room} invite={invite} /> : <Home />}
      <Toasts />
    </>
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
