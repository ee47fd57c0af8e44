// JSON Patch (RFC 6902), as far as the server uses it.
import type { PatchFrame } from "./protocol.ts";

export type PatchOperation = PatchFrame["patch"][number];

type Container = Record<string, unknown> | unknown[];

/**
 * Throws if the patch does not fit. `data` is left as it was, and shares with the result whatever
 * did not change. The result itself is always new, since some subscribers must hear of every version.
 */
export function patched<Data>(data: Data, patch: readonly PatchOperation[]): Data {
  const top: Record<string, unknown> = { "": data };
  const copies = new Set<unknown>();

  /** The member of `parent`, which from now on is a copy that may be changed. */
  function own(parent: Container, key: string): Container {
    const child = get(parent, key);
    if (copies.has(child)) return child as Container;
    if (typeof child !== "object" || child === null) throw misfit(key);
    const copy = Array.isArray(child) ? [...child] : { ...child };
    copies.add(copy);
    set(parent, key, copy);
    return copy;
  }

  function locate(pointer: string): [Container, string] {
    const keys = pointer.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const last = keys.pop() as string;
    return [keys.reduce<Container>(own, top), last];
  }

  if (typeof data === "object" && data !== null) own(top, "");
  for (const { op, path, value, from = "" } of patch) {
    if (op === "add") add(...locate(path), value);
    else if (op === "remove") remove(...locate(path));
    else if (op === "replace") replace(...locate(path), value);
    else if (op === "move") {
      const moved = remove(...locate(from));
      add(...locate(path), moved);
    } else throw misfit(op);
  }
  return top[""] as Data;
}

function get(parent: Container, key: string): unknown {
  if (!Object.hasOwn(parent, key)) throw misfit(key);
  return Reflect.get(parent, key);
}

/** Assigning would give the key `__proto__` a meaning. */
function set(parent: Container, key: string, value: unknown): void {
  const open = { enumerable: true, writable: true, configurable: true };
  Object.defineProperty(parent, key, { value, ...open });
}

function add(parent: Container, key: string, value: unknown): void {
  if (!Array.isArray(parent)) set(parent, key, value);
  else if (Number(key) <= parent.length) parent.splice(Number(key), 0, value);
  else throw misfit(key);
}

function remove(parent: Container, key: string): unknown {
  const value = get(parent, key);
  if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent[key];
  return value;
}

function replace(parent: Container, key: string, value: unknown): void {
  get(parent, key);
  set(parent, key, value);
}

function misfit(part: string): Error {
  // not translated: it is always caught.
  return new Error(`The patch does not fit at “${part}”`);
}
