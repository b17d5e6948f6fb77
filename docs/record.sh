#!/usr/bin/env bash
# Writes docs/console.gif from the demo.
# Needs Debian's xvfb, xauth, xterm, xdotool, fonts-dejavu-core and imagemagick.
set -euo pipefail
cd "$(dirname "$0")/.."
if [[ ${1:-} != --on-display ]]; then
  make build
  exec xvfb-run -a -s '-screen 0 1800x1100x24' docs/record.sh --on-display
fi
frames=$(mktemp -d)
trap 'rm -r "$frames"' EXIT
count=10 # so that the frames' names sort

# scene presses keys, waits so many seconds, and takes a frame.
scene() {
  local seconds=$1
  shift
  xdotool key --delay 200 "$@"
  sleep "$seconds"
  import -window root -trim +repage -strip "$frames/$((count++)).png"
}

LC_ALL=C.UTF-8 COLORTERM=truecolor xterm -fa 'DejaVu Sans Mono' -fs 11 -b 12 -bg '#101014' -geometry 110x32+0+0 -e ./reckon demo &
sleep 10
xdotool mousemove 200 200
scene 1 g n
scene 1 Return
scene 5 Escape exclam
scene 8 2
scene 2 Return
scene 2 3 n Return v
xdotool key ctrl+c
wait
convert -delay 400 -loop 0 "$frames"/*.png +dither -layers Optimize docs/console.gif
