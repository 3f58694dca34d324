#!/usr/bin/env python
"""Django's management commands, for work in a checkout. `rolecall manage` does the same anywhere."""

import sys

from rolecall import site

if __name__ == "__main__":
    site.manage(sys.argv)
