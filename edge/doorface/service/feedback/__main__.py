"""`python -m doorface.service.feedback CONFIG` switches the pin off. systemd runs it when the service has ended.

It reads the config's two keys itself. The full settings need the credentials, which systemd has closed by then, and
take so long to import that a busy board can pass the unit's time limit.
"""

import subprocess
import sys
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.text_files import read_toml
from doorface.service.feedback.driver import command

try:
    config = read_toml(Path(sys.argv[1]), "the config")
except DoorfaceError as error:
    sys.exit(str(error))
if (pin := config.get("feedback_pin")) is not None:
    driver = command(str(pin), config.get("feedback_active_low") is True)
    sys.exit(subprocess.call(driver, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL))
