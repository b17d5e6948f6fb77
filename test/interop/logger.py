"""Writes the events on standard input, one JSON object a line, through Python's logging.

Usage: python3 logger.py FOLDER
"""

import json
import logging
import sys

LEVELS = {"info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}

logging.basicConfig(
    filename=f"{sys.argv[1]}/python.log",
    level=logging.INFO,
    format="%(asctime)s - %(name)s - %(levelname)s - %(message)s",
)
log = logging.getLogger("payer")

for line in sys.stdin:
    event = json.loads(line)
    details = "".join(f", {name}: {value}" for name, value in event["fields"].items())
    try:
        if event["error"]:
            raise RuntimeError(event["error"])
        log.log(LEVELS[event["level"]], "%s%s", event["message"], details)
    except RuntimeError:
        log.log(LEVELS[event["level"]], "%s%s", event["message"], details, exc_info=True)
