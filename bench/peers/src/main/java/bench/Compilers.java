package bench;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The JIT's threads, as Linux sees them. The JVM's own figure is elapsed time, which goes on while
 * the process is suspended. It needs -XX:-UseDynamicNumberOfCompilerThreads, so that they last.
 */
final class Compilers {
  private static final long NANOS_PER_TICK = 10_000_000;
  private static final List<Path> STATS = find();

  private Compilers() {}

  private static List<Path> find() {
    List<Path> stats = new ArrayList<>();
    for (File thread : new File("/proc/self/task").listFiles()) {
      Path stat = thread.toPath().resolve("stat");
      if (read(stat).contains(" CompilerThre")) {
        stats.add(stat);
      }
    }
    if (stats.isEmpty()) {
      throw new IllegalStateException("this JVM has none of HotSpot's compiler threads");
    }
    return stats;
  }

  private static String read(Path stat) {
    try {
      return Files.readString(stat);
    } catch (NoSuchFileException threadEnded) {
      return "";
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static long cpuNanos() {
    long ticks = 0;
    for (Path stat : STATS) {
      String text = read(stat);
      // User and system time are the 12th and 13th fields after the name.
      String[] fields = text.substring(text.lastIndexOf(')') + 2).split(" ");
      ticks += Long.parseLong(fields[11]) + Long.parseLong(fields[12]);
    }
    return ticks * NANOS_PER_TICK;
  }
}
