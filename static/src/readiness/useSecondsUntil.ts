import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { useRoom } from "../room/store.ts";

/** By the cluster's clock. The component is drawn again each second. */
export function useSecondsUntil(until: number): number {
  const { clock } = useRoom();
  const left = () => Math.max(0, Math.ceil((until - clock.now()) / 1000));
  const shown = useSignal(0);
  useEffect(() => {
    const timer = setInterval(() => {
      shown.value = left();
    }, 100);
    return () => clearInterval(timer);
  }, [until]);
  void shown.value;
  return left();
}
