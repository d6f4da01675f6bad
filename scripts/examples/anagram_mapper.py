#!/usr/bin/env python3
"""Prints each word behind its sorted letters."""

import re
import sys

for line in sys.stdin:
    for word in re.findall(r"\w+", line.lower()):
        print("".join(sorted(word)), word, sep="\t")
