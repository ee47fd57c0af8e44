import { t } from "../language/text.ts";
import { FormError } from "../ui/Field.tsx";
import { useFetched } from "../ui/useRequest.ts";

/** Scanners need this many light modules around the code. */
const BORDER = 4;

export function QrCode({ link }: { link: string }) {
  const { reply, error } = useFetched(
    async () => (await import("uqr")).encode(link, { ecc: "M", border: BORDER }),
    [link],
  );
  if (error)
    return <FormError message={t("The QR code did not load. Reload the page to try again.")} />;
  if (!reply) return <div class="invite-qr" />;
  const { size, data } = reply;
  const squares = data.flatMap((row, y) =>
    row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : "")),
  );
  return (
    <svg
      class="invite-qr"
      role="img"
      aria-label={t("QR code of the invite link")}
      viewBox={`0 0 ${size} ${size}`}
    >
      <path fill="#fff" d={`M0 0h${size}v${size}H0z`} />
      <path fill="#000" d={squares.join("")} />
    </svg>
  );
}
