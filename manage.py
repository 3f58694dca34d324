#!/usr/bin/env python
"""Django's management commands, for work in a checkout. `rolecall manage` does the same anywhere."""

import sys

from django.core.management import execute_from_command_line

from rolecall import site

if __name__ == "__main__":
    site.setup()
    execute_from_command_line(sys.argv)
