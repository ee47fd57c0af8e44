import { t } from "../language/text.ts";
import { Button } from "./Button.tsx";
import { FormError } from "./Field.tsx";

/** The foot of a list from `usePages`. */
export function ShowMore({ more, error }: { more?: () => unknown; error: string | undefined }) {
  return (
    <>
      <FormError message={error} />
      {more && <Button onClick={more}>{t("Show more")}</Button>}
    </>
  );
}
