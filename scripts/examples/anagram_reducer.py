#!/usr/bin/env python3
"""Prints the different words of each key that has several. The input is sorted by key."""

import sys
from itertools import groupby
from operator import itemgetter

records = (line.rstrip("\n").split("\t") for line in sys.stdin)
for _, group in groupby(records, key=itemgetter(0)):
    words = sorted({word for _, word in group})
    if len(words) > 1:
        print(*words)
