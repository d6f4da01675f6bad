<?xml version="1.0"?>
<configuration>
  <property><name>mapred.reduce.tasks</name><value>${parts}</value></property>
  <property><name>parts</name><value>3</value></property>
  <property><name> greeting </name><value> hello &amp; ${who}</value></property>
  <property><name>who</name><value>file</value></property>
  <property name="short.form" value="attribute"/>
  <property><name>locked</name><value>first</value><final>true</final></property>
  <property><name>locked</name><value>second</value></property>
</configuration>
