package bench;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;

/** An event that passed the filter. */
public record View(long at, String page) {
  public static final long WINDOW_MILLIS = 10_000;
  private static final JsonFactory JSON = new JsonFactory();

  /** Reads an event with Jackson's streaming parser, and returns null unless it is a view. */
  public static View parse(String line) {
    long at = 0;
    String page = null;
    boolean view = false;
    try (JsonParser parser = JSON.createParser(line)) {
      parser.nextToken();
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        parser.nextToken();
        switch (name) {
          case "at" -> at = parser.getLongValue();
          case "page" -> page = parser.getText();
          case "kind" -> view = parser.getText().equals("view");
          default -> parser.skipChildren();
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return view ? new View(at, page) : null;
  }
}
