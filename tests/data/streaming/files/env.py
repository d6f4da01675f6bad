#!/usr/bin/env python3
"""Print the named environment variables, a file URI without its folder."""

import os
import sys

sys.stdin.buffer.read()
for name in sys.argv[1:]:
    value = os.environ.get(name, "(unset)")
    if value.startswith("file:/"):
        value = "file:" + os.path.basename(value)
    print(name, value, sep="\t")
