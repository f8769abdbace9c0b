package bench.storm;

import bench.Pass;
import bench.Peer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Emits a file's lines, flat out or at a rate, and counts their acks itself. */
final class LineSpout extends BaseRichSpout {
  private static volatile Feed feed;

  private transient SpoutOutputCollector out;

  /** Has the running spout emit the pass's input, and waits for the last ack. */
  static void play(Pass pass) throws Exception {
    try (BufferedReader file = Files.newBufferedReader(Path.of(pass.job.input()))) {
      feed = new Feed(pass, file);
      feed.done.get();
    }
  }

  private static final class Feed {
    final CompletableFuture<Void> done = new CompletableFuture<>();
    private final Pass pass;
    private final Peer.Job job;
    private final BufferedReader file;
    private final List<String> cycle;
    private final long[] latencies;
    private long began;
    private long emitted;
    private long acked;

    Feed(Pass pass, BufferedReader file) {
      this.pass = pass;
      this.file = file;
      job = pass.job;
      cycle = job.rate() > 0 ? file.lines().toList() : null;
      latencies = new long[job.rate() > 0 ? (int) (job.messages() - job.lead()) : 0];
    }

    long due(long message) {
      return began + message * 1_000_000_000 / job.rate();
    }

    void next(SpoutOutputCollector out) throws IOException {
      if (emitted == 0) {
        pass.begin();
        began = System.nanoTime();
      }
      if (emitted < job.messages() && (cycle == null || System.nanoTime() - due(emitted) >= 0)) {
        String line = cycle == null ? file.readLine() : cycle.get((int) (emitted % cycle.size()));
        out.emit(new Values(line), emitted++);
      }
    }

    void ack(long message) {
      if (cycle != null && message >= job.lead()) {
        latencies[(int) (message - job.lead())] = (System.nanoTime() - due(message)) / 1000;
      }
      if (++acked == job.messages()) {
        pass.end();
        pass.setLatencies(latencies);
        done.complete(null);
      }
    }
  }

  @Override
  public void open(Map<String, Object> conf, TopologyContext task, SpoutOutputCollector out) {
    this.out = out;
  }

  /** Storm calls this once the workers have connected to each other. */
  @Override
  public void activate() {
    StormPeer.OPENED.release();
  }

  @Override
  public void close() {
    StormPeer.CLOSED.release();
  }

  @Override
  public void nextTuple() {
    Feed now = feed;
    try {
      if (now != null) {
        now.next(out);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void ack(Object id) {
    feed.ack((Long) id);
  }

  @Override
  public void fail(Object id) {
    feed.done.completeExceptionally(new IllegalStateException("message " + id + " timed out"));
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("line"));
  }
}
