import assert from "node:assert/strict";
import { test } from "node:test";
import { reachOf } from "./reach.ts";

const HOSTS = {
  machine: "localhost LOCALHOST. films.localhost 127.0.0.1 127.1 0.0.0.0 [::1] [::]",
  network: "10.1.2.3 192.168.1.5 172.16.0.1 172.31.9.9 100.101.2.3 [fd00::2] nas nas.local",
  anyone: "example.org localhost.example.org 10.0.0.1.example.org 172.32.0.1 [2001:db8::1] [fd::1]",
};

test("an address is for this machine, its network, or anyone", () => {
  for (const [reach, hosts] of Object.entries(HOSTS)) {
    for (const host of hosts.split(" ")) {
      assert.equal(reachOf(new URL(`http://${host}:8080`).hostname), reach, host);
    }
  }
});
