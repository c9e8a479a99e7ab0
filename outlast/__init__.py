"""The command line."""

import sys
from pathlib import Path

# A wheel carries `domain`, `api` and the rest in here, since such names would collide in site-packages.
_APP = Path(__file__).with_name("_app")
if _APP.is_dir():
    sys.path.insert(0, str(_APP))
