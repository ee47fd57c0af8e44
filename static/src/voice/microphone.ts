import { t } from "../language/text.ts";

const PROBLEMS: Record<string, string> = {
  NotAllowedError: t(
    "The microphone is blocked. Allow it for this site, beside the address bar or in your device’s settings, and join again.",
  ),
  NotFoundError: t("No microphone was found. Connect one, and join again."),
  NotReadableError: t(
    "The microphone could not be started. Close any other program that is using it, and join again.",
  ),
};

/** Throws an error whose message is for the person. */
export async function openMicrophone(): Promise<MediaStreamTrack> {
  if (!isSecureContext) {
    throw new Error(
      t(
        "Browsers allow a microphone only on HTTPS pages, and this one is plain HTTP. Ask whoever runs this server to turn on HTTPS.",
      ),
    );
  }
  if (!navigator.mediaDevices || !("RTCPeerConnection" in window)) {
    throw new Error(t("This browser cannot make voice calls, or has WebRTC turned off."));
  }
  try {
    const audio = { echoCancellation: true, noiseSuppression: true, autoGainControl: true };
    const stream = await navigator.mediaDevices.getUserMedia({ audio });
    return stream.getAudioTracks()[0] as MediaStreamTrack;
  } catch (error) {
    throw new Error(PROBLEMS[(error as Error).name] ?? PROBLEMS.NotReadableError);
  }
}
