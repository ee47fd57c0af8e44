import { useEffect } from "preact/hooks";

/** Keeps the screen on. A browser drops the lock when the page is hidden, and may refuse it. */
export function useWakeLock(wanted: boolean): void {
  useEffect(() => {
    if (!wanted || !("wakeLock" in navigator)) return;
    let lock: Promise<WakeLockSentinel | undefined> | undefined;
    const release = () => void lock?.then((held) => held?.release());
    const renew = () => {
      release();
      lock = document.hidden ? undefined : navigator.wakeLock.request().catch(() => undefined);
    };
    renew();
    document.addEventListener("visibilitychange", renew);
    return () => {
      document.removeEventListener("visibilitychange", renew);
      release();
    };
  }, [wanted]);
}
