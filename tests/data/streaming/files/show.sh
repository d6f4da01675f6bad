#!/bin/sh
# Make the bytes of each input line visible, as one field.
LC_ALL=C exec sed -n 'l 0'
