// The same relay on Socket.IO.
import { createServer } from "node:http";
import { Server } from "socket.io";

const http = createServer();
const server = new Server(http, { transports: ["websocket"], pingInterval: 3_600_000 });
server.on("connection", (socket) => {
  socket.join("room");
  socket.on("say", (data) => server.to("room").emit("said", data));
});
http.listen(Number(process.argv[2]), "127.0.0.1");
