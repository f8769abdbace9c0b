package bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.Callable;

/** An engine that does the harness's jobs: one line of JSON in, and one line of JSON out. */
public interface Peer {
  /** One pass over an input. The harness's job.go says what each part means. */
  record Job(
      String shape, int workers, String input, long messages, long rate, long lead,
      Map<String, Object> settings) {
    /** Returns a setting that is a whole number. */
    public int setting(String name) {
      return ((Number) settings.get(name)).intValue();
    }
  }

  /** Does the job, and returns once every message has been processed. */
  void run(Job job, Pass pass) throws Exception;

  /** Answers jobs until standard input ends, and then ends the process. */
  static void serve(Callable<Peer> start) {
    PrintStream answers = System.out;
    System.setOut(System.err);
    ObjectMapper json = new ObjectMapper();
    try {
      Peer peer = start.call();
      var jobs = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = jobs.readLine(); line != null; line = jobs.readLine()) {
        Job job = json.readValue(line, Job.class);
        Pass pass = Pass.open(job);
        peer.run(job, pass);
        answers.writeBytes(json.writeValueAsBytes(pass.outcome()));
        answers.println();
      }
    } catch (Throwable e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
    Runtime.getRuntime().halt(0);
  }
}
