"""The release."""

import time

IMPORTED_AT = time.time()  # this module is the package's first
VERSION = "0.1.0"
