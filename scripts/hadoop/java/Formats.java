import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.mapred.*;

/**
 * Hadoop's side of suites/formats. Writes theirs/ from the texts in text/, runs the command that it
 * is given, which is to fill ours/, and then reads both. A file is named STEM-VARIANT.SUFFIX, and
 * holds the lines of text/STEM.txt.
 */
public final class Formats {
  private static final Configuration CONF = new Configuration();
  private static final List<String> CODECS = List.of("deflate", "gzip", "bzip2", "snappy", "lz4");
  private static final int SPLITS = 7;

  public static void main(String[] command) throws Exception {
    for (String stem : List.of("empty", "small", "wide", "large")) {
      writeLines(stem);
    }
    writeTypes();
    if (new ProcessBuilder(command).inheritIO().start().waitFor() != 0) {
      System.exit(1);
    }
    for (File file : new File("ours").listFiles()) {
      print(file, "printed/" + file.getName());
      printSplits(file, "split/" + file.getName());
    }
  }

  private static void writeLines(String stem) throws Exception {
    var text = Paths.get("text", stem + ".txt");
    List<Writable> pairs = new ArrayList<>();
    for (String line : Files.readAllLines(text)) {
      Stream.of(line.split("\t", 2)).map(Text::new).forEach(pairs::add);
    }
    write(stem + "-none", CompressionType.NONE, null, pairs);
    for (String name : CODECS) {
      CompressionCodec codec = new CompressionCodecFactory(CONF).getCodecByName(name);
      write(stem + "-block-" + name, CompressionType.BLOCK, codec, pairs);
      if (!stem.equals("large")) {
        write(stem + "-record-" + name, CompressionType.RECORD, codec, pairs);
      }
      var plain = Paths.get("theirs", stem + "-text" + codec.getDefaultExtension());
      try (OutputStream out = codec.createOutputStream(Files.newOutputStream(plain))) {
        // One large write makes Snappy and LZ4 put several chunks in a block.
        out.write(Files.readAllBytes(text));
      }
    }
  }

  private static void writeTypes() throws Exception {
    Long[] longs = {0L, 127L, 128L, -112L, -113L, 1L << 40, Long.MIN_VALUE, Long.MAX_VALUE};
    Integer[] ints = {0, -1, 127, 128, -112, -113, 65536, Integer.MIN_VALUE, Integer.MAX_VALUE};
    writeType("text", Text::new, "", "café ☕", "x".repeat(200));
    writeType("bytes", BytesWritable::new, new byte[0], new byte[] {0, 10, -1, 'a'});
    writeType("byte", ByteWritable::new, (byte) 0, Byte.MIN_VALUE, Byte.MAX_VALUE);
    writeType("short", ShortWritable::new, (short) 0, Short.MIN_VALUE, Short.MAX_VALUE);
    writeType("int", IntWritable::new, ints);
    writeType("vint", VIntWritable::new, ints);
    writeType("long", LongWritable::new, longs);
    writeType("vlong", VLongWritable::new, longs);
    writeType("float", FloatWritable::new, 0f, -0f, 0.1f, 3f, 1e-3f, 9.9e-4f, 9999999f, 1e7f,
        Float.MIN_VALUE, Float.MAX_VALUE, Float.NaN, Float.NEGATIVE_INFINITY);
    writeType("double", DoubleWritable::new, 0d, -0d, 0.1 + 0.2, 3d, 1e-3, 9.9e-4, 9999999.5, 1e7,
        -1.25e100, Double.MIN_VALUE, Double.MAX_VALUE, Double.NaN, Double.POSITIVE_INFINITY);
    writeType("boolean", BooleanWritable::new, true, false);
    writeType("null", (Object unused) -> NullWritable.get(), 1, 2);
  }

  /** Each value is its own key, and the text is what Hadoop prints. */
  @SafeVarargs
  private static <T> void writeType(String type, Function<T, Writable> make, T... values)
      throws Exception {
    var pairs = Stream.of(values).map(make).flatMap(value -> Stream.of(value, value)).toList();
    print(write(type + "-type", CompressionType.NONE, null, pairs), "text/" + type + ".txt");
  }

  private static File write(
      String name, CompressionType type, CompressionCodec codec, List<Writable> pairs)
      throws Exception {
    File file = new File("theirs", name + ".seq");
    Class<?> kind = pairs.isEmpty() ? Text.class : pairs.get(0).getClass();
    var conf = new Configuration(CONF);
    // So that small files have several blocks and sync marks too.
    int interval = name.startsWith("small") ? 200 : 1_000_000;
    conf.setInt("io.seqfile.compress.blocksize", interval);
    // The raw file system writes no .crc file.
    try (var out = FileSystem.getLocal(conf).getRaw().create(new Path(file.getPath()));
        Writer writer = SequenceFile.createWriter(conf, Writer.stream(out),
            Writer.compression(type, codec), Writer.syncInterval(interval),
            Writer.keyClass(kind), Writer.valueClass(kind))) {
      for (int i = 0; i < pairs.size(); i += 2) {
        writer.append(pairs.get(i), pairs.get(i + 1));
      }
    }
    return file;
  }

  /** Runs `hadoop fs -text`. */
  private static void print(File file, String target) throws Exception {
    PrintStream usual = System.out;
    try (PrintStream out = new PrintStream(target, UTF_8)) {
      System.setOut(out);
      if (new FsShell(CONF).run(new String[] {"-text", file.getPath()}) != 0) {
        throw new IllegalStateException("Hadoop cannot print " + file);
      }
    } finally {
      System.setOut(usual);
    }
  }

  /** Reads the file as a job's map tasks would, one after the other. */
  private static void printSplits(File file, String target) throws Exception {
    JobConf job = new JobConf(CONF);
    FileInputFormat.setInputPaths(job, new Path(file.getAbsolutePath()));
    boolean hasKeys = file.getName().endsWith(".seq");
    TextInputFormat lines = new TextInputFormat();
    lines.configure(job);
    InputFormat<?, Text> format = hasKeys ? new SequenceFileAsTextInputFormat() : lines;
    InputSplit[] splits = format.getSplits(job, SPLITS);
    if (file.getName().matches("large.*(seq|bz2)") && splits.length < 2) {
      throw new IllegalStateException("Hadoop does not split " + file);
    }
    StringBuilder text = new StringBuilder();
    for (InputSplit split : splits) {
      append(format.getRecordReader(split, job, Reporter.NULL), hasKeys, text);
    }
    Files.writeString(Paths.get(target), text);
  }

  private static <K> void append(RecordReader<K, Text> reader, boolean hasKeys, StringBuilder text)
      throws Exception {
    try (reader) {
      K key = reader.createKey();
      Text value = reader.createValue();
      while (reader.next(key, value)) {
        text.append(hasKeys ? key + "\t" : "").append(value).append('\n');
      }
    }
  }
}
