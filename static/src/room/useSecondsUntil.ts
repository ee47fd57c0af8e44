import { useEffect, useState } from "preact/hooks";
import { useRoom } from "./store.ts";

/** Often, since the estimate of the cluster's clock may jump. */
const CHECK_MS = 100;

/** The whole seconds left until a cluster time. The component is redrawn as they pass. */
export function useSecondsUntil(until: number): number {
  const { clock } = useRoom();
  const [redraws, setRedraws] = useState(0);
  const left = () => Math.max(0, Math.ceil((until - clock.now()) / 1000));
  const seconds = left();
  useEffect(() => {
    const timer = setInterval(() => {
      if (left() !== seconds) setRedraws(redraws + 1);
    }, CHECK_MS);
    return () => clearInterval(timer);
  }, [until, seconds, redraws]);
  return seconds;
}
