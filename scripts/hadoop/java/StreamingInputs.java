import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.compress.CompressionCodecFactory;

/**
 * Has Hadoop write the binary inputs of the Streaming cases. Run it in their files/ folder. Each
 * run gives the SequenceFiles new sync marks, so the files are kept in the repository.
 */
public final class StreamingInputs {
  private static final Configuration CONF = new Configuration();

  public static void main(String[] args) throws Exception {
    for (String suffix : List.of("gz", "bz2", "deflate", "snappy", "lz4")) {
      String name = "compressed/words." + suffix;
      var codec = new CompressionCodecFactory(CONF).getCodec(new Path(name));
      try (OutputStream out = codec.createOutputStream(Files.newOutputStream(Paths.get(name)))) {
        Files.copy(Paths.get("words.txt"), out);
      }
    }
    write("text.seq", CompressionType.BLOCK,
        new Text("pear"), new Text("green\tsoft"),
        new Text("apple"), new Text("red"),
        new Text("café"), new Text(""));
    write("numbers.seq", CompressionType.RECORD,
        new IntWritable(10), new DoubleWritable(1.5),
        new IntWritable(-3), new DoubleWritable(1e7),
        new IntWritable(9), new DoubleWritable(0.0001));
    write("bytes.seq", CompressionType.NONE,
        new Text("one"), new BytesWritable(new byte[] {'a', 'b'}),
        new Text("two"), new BytesWritable(new byte[] {(byte) 0xff, 0, 'z'}));
    write("cuts.seq", CompressionType.NONE,
        new Text("by"), NullWritable.get(),
        new Text("river"), NullWritable.get());
  }

  private static void write(String name, CompressionType type, Writable... pairs) throws Exception {
    // The raw file system writes no .crc file.
    try (var out = FileSystem.getLocal(CONF).getRaw().create(new Path(name));
        Writer writer = SequenceFile.createWriter(CONF, Writer.stream(out), Writer.compression(type),
            Writer.keyClass(pairs[0].getClass()), Writer.valueClass(pairs[1].getClass()))) {
      for (int i = 0; i < pairs.length; i += 2) {
        writer.append(pairs[i], pairs[i + 1]);
      }
    }
  }
}
