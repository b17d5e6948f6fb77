#!/usr/bin/env bash
# Writes docs/console.png from the demo.
# Needs Debian's xvfb, xauth, xterm, xdotool, fonts-dejavu-core and imagemagick.
set -euo pipefail
cd "$(dirname "$0")/.."
if [[ ${1:-} != --on-display ]]; then
  make build
  exec xvfb-run -a -s '-screen 0 1800x1100x24' docs/screenshot.sh --on-display
fi
LC_ALL=C.UTF-8 COLORTERM=truecolor xterm -fa 'DejaVu Sans Mono' -fs 11 -b 12 -bg '#101014' -geometry 156x46+0+0 -e ./reckon demo &
sleep 4
xdotool mousemove 200 200 key g n
sleep 1
import -window root -trim -strip docs/console.png
xdotool key q
wait
