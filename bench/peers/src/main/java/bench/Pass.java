package bench;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.Map;

/** The clocks and the output of the job in hand. All workers are in this JVM, and share it. */
public final class Pass {
  private static volatile Pass current;

  public final Peer.Job job;
  private final Map<String, Long> counts = new HashMap<>();
  private long[] latencies = new long[0];
  private Clocks first;
  private Clocks last;

  private record Clocks(long wallNanos, long cpuNanos, long jitNanos) {
    static Clocks read() {
      return new Clocks(
          ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now()),
          ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime(),
          Compilers.cpuNanos());
    }
  }

  private Pass(Peer.Job job) {
    this.job = job;
  }

  static Pass open(Peer.Job job) {
    Clocks.read(); // The first reading loads classes, which must not be timed.
    current = new Pass(job);
    return current;
  }

  /** Returns the pass in hand. */
  public static Pass current() {
    return current;
  }

  /** Starts the clocks, just before the first message. */
  public synchronized void begin() {
    first = Clocks.read();
  }

  /** Stops the clocks. The last call counts. */
  public synchronized void end() {
    last = Clocks.read();
  }

  /** Adds a task's counts to the output. */
  public synchronized void add(Tally tally) {
    tally.moveTo(counts);
  }

  /** Records each timed message's latency, in microseconds. */
  public synchronized void setLatencies(long[] micros) {
    latencies = micros;
  }

  synchronized Map<String, Object> outcome() {
    return Map.of(
        "first", first.wallNanos,
        "last", last.wallNanos,
        "cpu_seconds", (last.cpuNanos - first.cpuNanos) / 1e9,
        "jit_seconds", (last.jitNanos - first.jitNanos) / 1e9,
        "counts", counts,
        "latencies", latencies);
  }
}
