// Who can open an address, as far as its host's name tells.

export type Reach = "machine" | "network" | "anyone";

const MACHINE = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
// 100.64.0.0/10 is what Tailscale uses.
const PRIVATE_IPV4 =
  /^(10\.\d+|192\.168|169\.254|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))(\.\d+){2}$/;
const PRIVATE_IPV6 = /^\[(f[cd]\w\w|fe80):/;
const PRIVATE_NAME = /^[^.:]+$|\.(local|lan|home|home\.arpa|internal)$/;

/** `hostname` is as `URL` writes it. */
export function reachOf(hostname: string): Reach {
  const host = hostname.replace(/\.$/, "");
  if (MACHINE.test(host)) return "machine";
  const isPrivate = [PRIVATE_IPV4, PRIVATE_IPV6, PRIVATE_NAME].some((form) => form.test(host));
  return isPrivate ? "network" : "anyone";
}
