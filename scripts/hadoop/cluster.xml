<?xml version="1.0"?>
<!-- The mini cluster's settings, for small jobs on two cores. -->
<configuration>
  <!-- Where containers find Hadoop, and how they start. with-cluster sets the variables. -->
  <property name="yarn.application.classpath" value="${env.HADOOP_HOME}/share/hadoop/common/lib/*"/>
  <property name="mapreduce.application.classpath" value="${env.HADOOP_HOME}/share/hadoop/common/lib/*"/>
  <property name="yarn.app.mapreduce.am.admin-command-opts" value="${env.CLUSTER_JVM} -javaagent:${env.LOOPBACK_AGENT}"/>
  <property name="mapreduce.admin.map.child.java.opts" value="${env.CLUSTER_JVM}"/>
  <property name="mapreduce.admin.reduce.child.java.opts" value="${env.CLUSTER_JVM}"/>
  <property name="yarn.app.mapreduce.am.command-opts" value="-Xmx400m"/>
  <property name="yarn.app.mapreduce.am.staging-dir" value="/staging"/>
  <!-- Small containers: each node runs two at once. -->
  <property name="yarn.minicluster.yarn.nodemanager.resource.memory-mb" value="1024"/>
  <property name="yarn.scheduler.minimum-allocation-mb" value="128"/>
  <property name="yarn.scheduler.capacity.maximum-am-resource-percent" value="0.5"/>
  <property name="yarn.app.mapreduce.am.resource.mb" value="512"/>
  <property name="mapreduce.map.memory.mb" value="512"/>
  <property name="mapreduce.reduce.memory.mb" value="512"/>
  <property name="mapreduce.task.io.sort.mb" value="16"/>
  <property name="mapreduce.job.reduce.slowstart.completedmaps" value="1"/>
  <property name="mapreduce.map.speculative" value="false"/>
  <property name="mapreduce.reduce.speculative" value="false"/>
  <property name="dfs.replication" value="1"/>
  <property name="mapreduce.client.submit.file.replication" value="1"/>
  <property name="yarn.nodemanager.disk-health-checker.enable" value="false"/>
  <!-- Short waits. -->
  <property name="yarn.resourcemanager.nodemanagers.heartbeat-interval-ms" value="100"/>
  <property name="yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms" value="100"/>
  <property name="yarn.client.application-client-protocol.poll-interval-ms" value="50"/>
  <property name="mapreduce.client.progressmonitor.pollinterval" value="200"/>
  <property name="mapreduce.client.completion.pollinterval" value="200"/>
  <property name="mapreduce.task.progress-report.interval" value="500"/>
  <property name="dfs.client.block.write.locateFollowingBlock.initial.delay.ms" value="20"/>
  <property name="dfs.namenode.safemode.extension" value="0"/>
  <property name="yarn.scheduler.capacity.node-locality-delay" value="-1"/>
</configuration>
