// A relay that checks and stores nothing: each message goes to everyone, as the same buffer.
import { WebSocketServer } from "ws";

const server = new WebSocketServer({ host: "127.0.0.1", port: Number(process.argv[2]) });
server.on("connection", (socket) => {
  socket.on("error", () => socket.terminate());
  socket.on("message", (data) => {
    for (const client of server.clients) client.send(data, { binary: false });
  });
});
