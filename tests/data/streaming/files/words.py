#!/usr/bin/env python3
"""Print each word and a 1, behind an optional prefix."""

import sys

prefix = "".join(sys.argv[1:]).encode()
for line in sys.stdin.buffer:
    for word in line.split():
        sys.stdout.buffer.write(prefix + word + b"\t1\n")
