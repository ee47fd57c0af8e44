// Which language someone gets. Tags are as BCP 47 writes them.

const RIGHT_TO_LEFT_SCRIPTS = ["Arab", "Hebr", "Thaa", "Nkoo", "Adlm", "Syrc"];

/** "zh", "zh-CN" and "zh-Hans" all give "zh-Hans". Undefined for what is no tag. */
function writing(tag: string): string | undefined {
  try {
    const { language, script } = new Intl.Locale(tag).maximize();
    return `${language}-${script}`;
  } catch {
    return undefined;
  }
}

/** The offered language that suits the first of `wanted` that any suits. */
export function chooseLanguage(wanted: readonly string[], offered: readonly string[]): string {
  const suitable = wanted.flatMap((tag) => offered.filter((own) => writing(own) === writing(tag)));
  return suitable[0] ?? "en";
}

/**
 * The browser's own variety of the language, such as es-MX, for dates and numbers. Digits are
 * Latin in every variety, as those of media times, numbered names and the catalogs are.
 */
export function localeFor(language: string, wanted: readonly string[]): string {
  const variety = wanted.find((tag) => writing(tag) === writing(language)) ?? language;
  return new Intl.Locale(variety, { numberingSystem: "latn" }).toString();
}

export function directionOf(language: string): "ltr" | "rtl" {
  const { script = "" } = new Intl.Locale(language).maximize();
  return RIGHT_TO_LEFT_SCRIPTS.includes(script) ? "rtl" : "ltr";
}
