package bench;

import java.util.function.Consumer;

/** Splits text without a regular expression, which would be slower. */
public final class Words {
  private Words() {}

  /** Hands over each word of the line. */
  public static void split(String line, Consumer<String> each) {
    int start = 0;
    for (int i = 0; i <= line.length(); i++) {
      if (i == line.length() || line.charAt(i) <= ' ') {
        if (i > start) {
          each.accept(line.substring(start, i));
        }
        start = i + 1;
      }
    }
  }
}
