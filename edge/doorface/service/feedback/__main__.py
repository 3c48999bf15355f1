"""`python -m doorface.service.feedback CONFIG` switches the pin off. systemd runs it when the service has ended."""

import sys
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.service.config import read_config
from doorface.service.feedback.pin import start_driver
from doorface.service.settings import Settings

try:
    # The config alone, since systemd has closed the folder of credentials by now.
    settings = Settings(**read_config(Path(sys.argv[1])))
except DoorfaceError as error:
    sys.exit(str(error))
if settings.feedback_pin:
    sys.exit(start_driver(settings).communicate()[1].decode(errors="replace").strip() or None)
