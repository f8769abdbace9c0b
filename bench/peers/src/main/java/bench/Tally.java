package bench;

import java.util.HashMap;
import java.util.Map;

/** What one last task has counted, in its own memory. */
public final class Tally {
  private static final int NUMBER_DIGITS = 10;

  private final Map<String, long[]> words = new HashMap<>();
  private final Map<Long, Map<String, long[]>> windows = new HashMap<>();
  private long tuples;
  private long bytes;
  private long sum;

  /** Counts a word. */
  public void word(String word) {
    add(words, word, 1);
  }

  /** Counts views of a page in the window that has the time. */
  public void views(long at, String page, long count) {
    add(windows.computeIfAbsent(at - at % View.WINDOW_MILLIS, k -> new HashMap<>()), page, count);
  }

  /** Counts a line that starts with its number. */
  public void numbered(String line) {
    tuples++;
    bytes += line.length();
    sum += Long.parseLong(line, 0, NUMBER_DIGITS, 10);
  }

  private static void add(Map<String, long[]> counts, String key, long more) {
    long[] count = counts.get(key);
    if (count == null) {
      counts.put(key, new long[] {more});
    } else {
      count[0] += more;
    }
  }

  void moveTo(Map<String, Long> out) {
    words.forEach((word, count) -> out.merge(word, count[0], Long::sum));
    windows.forEach((start, pages) ->
        pages.forEach((page, count) -> out.merge(start + " " + page, count[0], Long::sum)));
    if (tuples > 0) {
      out.merge("tuples", tuples, Long::sum);
      out.merge("bytes", bytes, Long::sum);
      out.merge("sum", sum, Long::sum);
    }
    words.clear();
    windows.clear();
    tuples = bytes = sum = 0;
  }
}
