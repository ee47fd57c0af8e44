import { useEffect, useState } from "preact/hooks";
import { useRoom } from "../room/store.ts";

/** The whole seconds left until a cluster time. The component is redrawn as they pass. */
export function useCountdown(until: number): number {
  const { clock } = useRoom();
  const [ticks, setTicks] = useState(0);
  const left = Math.max(0, until - clock.now());
  useEffect(() => {
    if (left === 0) return;
    const timer = setTimeout(() => setTicks(ticks + 1), left % 1000 || 1000);
    return () => clearTimeout(timer);
  }, [until, ticks, left === 0]);
  return Math.ceil(left / 1000);
}
