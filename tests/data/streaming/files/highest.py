#!/usr/bin/env python3
"""Print each key with the highest number in its last field."""

import sys
from itertools import groupby

rows = (line.rstrip("\n").split("\t") for line in sys.stdin)
for key, group in groupby(rows, lambda row: row[0]):
    print(key, max(int(row[-1]) for row in group), sep="\t")
