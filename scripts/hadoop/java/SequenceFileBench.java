import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Reader;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.util.LineReader;

/**
 * The benchmark's peer for SequenceFiles of Text: `write MODE [CODEC]` turns standard input's lines
 * into one, and `read FILE` prints one. It makes no String and no checksum file, so it is faster
 * than `hadoop fs -text`.
 */
public final class SequenceFileBench {
  private static final int BUFFER = 128 << 10;

  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
    conf.setInt("io.file.buffer.size", BUFFER);
    try (var out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), BUFFER)) {
      if (args[0].equals("read")) {
        read(conf, new Path(args[1]), out);
      } else {
        write(conf, CompressionType.valueOf(args[1]), args.length > 2 ? args[2] : "deflate", out);
      }
    }
  }

  private static void read(Configuration conf, Path file, OutputStream out) throws Exception {
    Text key = new Text();
    Text value = new Text();
    try (Reader reader = new Reader(conf, Reader.file(file))) {
      while (reader.next(key, value)) {
        out.write(key.getBytes(), 0, key.getLength());
        out.write('\t');
        out.write(value.getBytes(), 0, value.getLength());
        out.write('\n');
      }
    }
  }

  private static void write(
      Configuration conf, CompressionType mode, String codec, OutputStream out) throws Exception {
    Text line = new Text();
    Text key = new Text();
    Text value = new Text();
    try (LineReader lines = new LineReader(new FileInputStream(FileDescriptor.in), BUFFER);
        Writer writer = SequenceFile.createWriter(conf,
            Writer.stream(new FSDataOutputStream(out, null)),
            Writer.compression(mode, new CompressionCodecFactory(conf).getCodecByName(codec)),
            Writer.keyClass(Text.class), Writer.valueClass(Text.class))) {
      while (lines.readLine(line) > 0) {
        byte[] bytes = line.getBytes();
        int tab = 0;
        while (bytes[tab] != '\t') {
          tab++;
        }
        key.set(bytes, 0, tab);
        value.set(bytes, tab + 1, line.getLength() - tab - 1);
        writer.append(key, value);
      }
    }
  }
}
