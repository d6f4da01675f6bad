# shellcheck shell=bash
# Source this to get the Hadoop that the tests use; it is installed first if need be.

REPO=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
HADOOP_HOME=$(realpath -m "${MR_HADOOP_DIR:-$REPO/.hadoop}")
"$REPO/scripts/hadoop/install" "$HADOOP_HOME" || return
STREAMING_JAR=$(echo "$HADOOP_HOME"/share/hadoop/tools/lib/hadoop-streaming-*.jar)
PATH=$HADOOP_HOME/bin:$PATH
# Starts sooner and runs slower: for tests, not for timings.
QUICK_JVM='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData'
export REPO HADOOP_HOME STREAMING_JAR PATH QUICK_JVM
# The settings of a real cluster must not draw test jobs to it.
export HADOOP_CONF_DIR=$HADOOP_HOME/etc/hadoop
