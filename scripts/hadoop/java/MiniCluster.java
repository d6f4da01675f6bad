import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;

/**
 * MiniCluster DIR SETTINGS.xml: runs HDFS and YARN in DIR until this process is told to end, or its
 * parent ends. Writes the clients' settings to DIR/conf, then creates DIR/ready.
 */
public final class MiniCluster {
  private static final int NODE_MANAGERS = 2;

  public static void main(String[] args) {
    ProcessHandle self = ProcessHandle.current();
    // The data is thrown away, so an orderly stop would only cost time.
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      self.descendants().forEach(ProcessHandle::destroyForcibly);
      Runtime.getRuntime().halt(0);
    }));
    try {
      ProcessHandle parent = self.parent().orElseThrow();
      start(Path.of(args[0]), args[1]);
      parent.onExit().join();
    } catch (Throwable e) {
      e.printStackTrace();
    }
    System.exit(0);
  }

  private static void start(Path dir, String settings) throws Exception {
    System.setProperty("test.build.data", dir.resolve("data").toString());
    Configuration conf = new JobConf();
    conf.addResource(new org.apache.hadoop.fs.Path(settings));
    conf.set("hadoop.tmp.dir", dir.resolve("tmp").toString());

    MiniDFSCluster hdfs = new MiniDFSCluster.Builder(conf).numDataNodes(1).build();
    hdfs.getFileSystem().mkdirs(hdfs.getFileSystem().getHomeDirectory());
    MiniMRYarnCluster yarn = new MiniMRYarnCluster("yarn", NODE_MANAGERS);
    yarn.init(conf);
    yarn.start();

    // Clients load the defaults after core-site.xml, so each site file needs every setting.
    Configuration site = new Configuration(false);
    for (Map.Entry<String, String> property : yarn.getConfig()) {
      String[] sources = yarn.getConfig().getPropertySources(property.getKey());
      if (sources == null || !sources[sources.length - 1].endsWith("-default.xml")) {
        site.set(property.getKey(), yarn.getConfig().get(property.getKey()));
      }
    }
    // Without this, tasks get the client's class path in place of the cluster's.
    site.setBoolean("yarn.is.minicluster", false);
    for (String name : new String[] {"core", "hdfs", "mapred", "yarn"}) {
      try (OutputStream out = Files.newOutputStream(dir.resolve("conf/" + name + "-site.xml"))) {
        site.writeXml(out);
      }
    }
    Files.createFile(dir.resolve("ready"));
  }
}
