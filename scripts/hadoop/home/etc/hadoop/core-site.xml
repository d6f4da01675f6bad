<?xml version="1.0" encoding="UTF-8"?>
<!-- `hadoop fs` does not start without this file. The defaults mean the local file system. -->
<configuration/>
