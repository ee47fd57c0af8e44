#!/bin/sh
# Makes the test media in this folder from nothing but ffmpeg's generators. VP9 and Opus, because
# every Chromium build plays them. Each picture shows a bar that grows with the position.
set -eu
cd "$(dirname "$0")"
run() { "${FFMPEG:-ffmpeg}" -v error -y "$@"; }
picture() { # seconds, frames a second
    echo "color=0x203050:160x90:d=$1:r=$2[a];color=0xf2b658:160x10:d=$1:r=$2[b];[a][b]overlay=W*(t/$1-1):40"
}
VIDEO="-c:v libvpx-vp9 -crf 50 -b:v 0 -pix_fmt yuv420p"
AUDIO="-c:a libopus -b:a 6k -frame_duration 60"
QUIET="sine=220,volume=0.1"

run -f lavfi -i "$(picture 120 8)" -f lavfi -i "$QUIET" -t 120 $VIDEO -g 16 $AUDIO -movflags faststart clip.mp4
run -f lavfi -i "$(picture 1500 1)" $VIDEO -g 30 long.webm
run -f lavfi -i "$(picture 3 24)" $VIDEO short.webm
run -f lavfi -i "$QUIET" -t 30 $AUDIO sound.ogg
run -f lavfi -i "$(picture 1 2)" -c:v ffv1 unplayable.mkv

# One set of 2 s segments, with a DASH manifest and an HLS playlist over it.
rm -rf stream && mkdir stream
run -f lavfi -i "$(picture 20 24)" $VIDEO -g 48 -keyint_min 48 -f dash -dash_segment_type mp4 \
    -seg_duration 2 -use_timeline 0 -init_seg_name init.mp4 -media_seg_name '$Number$.m4s' \
    -hls_playlist 1 -hls_master_name index.m3u8 stream/index.mpd
