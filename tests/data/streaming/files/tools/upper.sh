#!/bin/sh
exec tr a-m A-M
