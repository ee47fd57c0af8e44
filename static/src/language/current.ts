// The page's language. Every module that imports this one waits until its catalog has loaded.
import { chooseLanguage, directionOf, localeFor } from "./choice.ts";

/** The name of each language's file in assets/. The build defines it, so unit tests have none. */
declare const CATALOGS: Record<string, string> | undefined;

const STORAGE_KEY = "matinee.language";
const TIMEOUT_MS = 15_000;

const page = globalThis.document as Document | undefined;
const files = typeof CATALOGS === "undefined" ? {} : CATALOGS;
const preferred = page ? navigator.languages : [];

function saved(): string[] {
  try {
    return [localStorage.getItem(STORAGE_KEY) ?? []].flat();
  } catch {
    return [];
  }
}

async function load(file: string): Promise<Record<string, string> | undefined> {
  try {
    const url = new URL(`assets/${file}`, document.baseURI);
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return response.ok ? await response.json() : undefined;
  } catch {
    return undefined;
  }
}

export const offered = ["en", ...Object.keys(files)];
const chosen = page ? chooseLanguage([...saved(), ...preferred], offered) : "en";
const file = files[chosen];
const loaded = file ? await load(file) : undefined;

export const language = loaded ? chosen : "en";
export const catalog: ReadonlyMap<string, string> = new Map(Object.entries(loaded ?? {}));
/** Give this to `Intl`. */
export const locale = localeFor(language, preferred);
export const direction = directionOf(language);

if (page) Object.assign(page.documentElement, { lang: language, dir: direction });

/** Throws if the browser's storage is blocked. */
export function changeLanguage(tag: string): void {
  localStorage.setItem(STORAGE_KEY, tag);
  location.reload();
}
