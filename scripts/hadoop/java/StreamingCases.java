import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.streaming.StreamJob;
import org.apache.hadoop.util.ToolRunner;

/**
 * StreamingCases DATA REPORT: runs the jobs of DATA/cases.txt in Hadoop's local mode, and writes
 * their outcomes to REPORT. DATA/README.md describes both files. Local tasks work in the JVM's
 * current folder, which must be empty, and is filled afresh for each job.
 */
public final class StreamingCases {
  private static final List<String> USER_GROUPS = List.of("Words", "Rows seen");
  private static final Configuration READING = new Configuration();

  /** Streaming keeps the running job, and so its counters, in a protected field. */
  private static final class Job extends StreamJob {
    Counters counters() throws IOException {
      return running_.getCounters();
    }
  }

  public static void main(String[] args) throws Exception {
    Path data = Path.of(args[0]);
    File here = new File(".");
    if (here.list().length > 0) {
      throw new IOException("the current folder is not empty");
    }
    List<String> outcomes = new ArrayList<>();
    for (String block : Files.readString(data.resolve("cases.txt")).split("\n\n")) {
      List<String> lines = block.lines().filter(line -> !line.startsWith("#")).toList();
      if (!lines.isEmpty()) {
        copyHere(data.resolve("files"));
        outcomes.add(run(lines));
        FileUtils.cleanDirectory(here);
      }
    }
    Files.writeString(Path.of(args[1]), String.join("\n", outcomes));
    System.exit(0);
  }

  private static void copyHere(Path folder) throws IOException {
    try (Stream<Path> tree = Files.walk(folder)) {
      for (Path from : tree.skip(1).toList()) {
        Files.copy(from, folder.relativize(from), StandardCopyOption.COPY_ATTRIBUTES);
      }
    }
  }

  private static String run(List<String> lines) throws IOException {
    System.err.println("== " + lines.get(0));
    boolean tiesOpen = switch (lines.get(1)) {
      case "ties open" -> true;
      case "ties exact" -> false;
      default -> throw new IOException(lines.get(0) + " does not say how ties are compared");
    };
    String[] args =
        lines.stream().skip(2).flatMap(line -> Stream.of(line.split(" ", 2))).toArray(String[]::new);

    // A cached file system would carry one job's settings into the next.
    FileSystem.closeAll();
    Configuration conf = new Configuration();
    conf.setInt("mapreduce.client.progressmonitor.pollinterval", 10);
    conf.setInt("mapreduce.task.io.sort.mb", 2);
    conf.set("hadoop.tmp.dir", System.getProperty("java.io.tmpdir"));
    conf.set("mapreduce.jobtracker.staging.root.dir", "${hadoop.tmp.dir}/staging");
    Job job = new Job();
    int status;
    try {
      status = ToolRunner.run(conf, job, args);
    } catch (Exception e) {
      // What the JVM does when this leaves Streaming's own main.
      e.printStackTrace();
      status = 1;
    }

    StringBuilder report = new StringBuilder(lines.get(0) + "\nstatus " + status + "\n");
    if (status == 0) {
      counters(job.counters()).forEach(line -> report.append("counter " + line + "\n"));
      String[] names = new File("out").list((dir, name) -> !name.startsWith("."));
      for (String name : new TreeSet<>(names == null ? List.of() : List.of(names))) {
        report.append("file " + name + "\n");
        describe(Path.of("out", name), tiesOpen, report);
      }
    }
    return report.toString();
  }

  private static TreeSet<String> counters(Counters counters) {
    TreeSet<String> lines = new TreeSet<>();
    for (Counters.Group group : counters) {
      for (Counters.Counter counter : group) {
        String line = counter.getDisplayName() + "=" + counter.getValue();
        if (USER_GROUPS.contains(group.getName())) {
          lines.add(group.getName() + "," + line);
        } else if (line.matches("(Map|Combine|Reduce) (in|out)put (records|groups)=[1-9].*")) {
          lines.add(line);
        }
      }
    }
    return lines;
  }

  private static void describe(Path file, boolean tiesOpen, StringBuilder report) throws IOException {
    var path = new org.apache.hadoop.fs.Path(file.toString());
    CompressionCodec codec = new CompressionCodecFactory(READING).getCodec(path);
    String bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = new String((codec == null ? in : codec.createInputStream(in)).readAllBytes(), ISO_8859_1);
    }
    if (bytes.startsWith("SEQ\6")) {
      bytes = sequenceFileText(path, report);
    }
    String[] lines = bytes.isEmpty() ? new String[0] : bytes.split("(?<=\n)");
    if (tiesOpen) {
      sortTies(lines);
    }
    for (String line : lines) {
      report.append("| " + escape(line) + "\n");
    }
  }

  private static String sequenceFileText(org.apache.hadoop.fs.Path path, StringBuilder report)
      throws IOException {
    StringBuilder text = new StringBuilder();
    try (var reader = new SequenceFile.Reader(READING, SequenceFile.Reader.file(path))) {
      CompressionCodec codec = reader.getCompressionCodec();
      report.append("sequence " + reader.getKeyClassName() + " " + reader.getValueClassName());
      report.append(" " + reader.getCompressionType());
      report.append(codec == null ? "\n" : " " + codec.getClass().getName() + "\n");
      for (Object key; (key = reader.next((Object) null)) != null; ) {
        text.append(key + "\t" + reader.getCurrentValue((Object) null) + "\n");
      }
    }
    return new String(text.toString().getBytes(UTF_8), ISO_8859_1);
  }

  private static void sortTies(String[] lines) {
    for (int start = 0, end = 0; start < lines.length; start = end) {
      while (end < lines.length && key(lines[end]).equals(key(lines[start]))) {
        end++;
      }
      Arrays.sort(lines, start, end);
    }
  }

  private static String key(String line) {
    return line.split("\t", 2)[0];
  }

  /** As Rust's escape_ascii does it. */
  private static String escape(String bytes) {
    StringBuilder escaped = new StringBuilder();
    for (char c : bytes.toCharArray()) {
      escaped.append(switch (c) {
        case '\t' -> "\\t";
        case '\r' -> "\\r";
        case '\n' -> "\\n";
        case '\\', '\'', '"' -> "\\" + c;
        default -> c >= ' ' && c <= '~' ? String.valueOf(c) : String.format("\\x%02x", (int) c);
      });
    }
    return escaped.toString();
  }
}
