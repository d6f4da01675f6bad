#!/usr/bin/env python3
"""Speak Streaming's binary protocols: binary.py raw|typed|dump."""

import struct
import sys


def sized(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data


mode, out = sys.argv[1], sys.stdout.buffer
if mode == "dump":
    data = sys.stdin.buffer.read()
    for start in range(0, len(data), 16):
        print(f"{start:04}", data[start : start + 16].hex(), sep="\t")
else:
    for word in sorted(set(sys.stdin.buffer.read().split()))[:8]:
        if mode == "raw":
            out.write(sized(word) + sized(b"\0\n" + word[:1]))
        else:
            out.write(b"\7" + sized(word) + b"\3" + struct.pack(">i", len(word)))
