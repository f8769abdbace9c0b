package bench.flink;

import bench.Pass;
import bench.Peer;
import bench.Tally;
import bench.View;
import bench.Words;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.legacy.RichSinkFunction;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.util.Collector;

/** The workloads as Flink jobs. Operators chain wherever Flink lets them. */
final class Graphs {
  private static final Semaphore OPENED = new Semaphore(0);

  private Graphs() {}

  static void build(StreamExecutionEnvironment env, Peer.Job job) {
    int width = job.setting("parallelism");
    DataStream<String> lines = env.addSource(new Lines(job.shape().equals("hops") ? 1 : width));
    // One first step is chained to the source, so that lines are not serialised.
    int first = Boolean.TRUE.equals(job.settings().get("chain-source")) ? 1 : width;
    env.setParallelism(width);
    switch (job.shape()) {
      case "words" -> words(lines, first);
      case "events" -> events(lines, first);
      case "hops" -> hops(lines, job.workers());
      default -> throw new IllegalArgumentException("no job has the shape " + job.shape());
    }
  }

  private static void words(DataStream<String> lines, int splitters) {
    lines
        .flatMap((String line, Collector<String> out) -> Words.split(line, out::collect))
        .returns(Types.STRING).setParallelism(splitters)
        .keyBy(word -> word, Types.STRING)
        .addSink(new Counter<>(Tally::word));
  }

  private static void events(DataStream<String> lines, int parsers) {
    lines
        .flatMap(Graphs::views)
        .returns(Types.TUPLE(Types.LONG, Types.STRING, Types.LONG)).setParallelism(parsers)
        .assignTimestampsAndWatermarks(WatermarkStrategy
            .<Tuple3<Long, String, Long>>forBoundedOutOfOrderness(Duration.ofSeconds(1))
            .withTimestampAssigner((view, unset) -> view.f0))
        .keyBy(view -> view.f1, Types.STRING)
        .window(TumblingEventTimeWindows.of(Duration.ofMillis(View.WINDOW_MILLIS)))
        .reduce((a, b) -> Tuple3.of(a.f0, a.f1, a.f2 + b.f2))
        .addSink(new Counter<>((tally, views) -> tally.views(views.f0, views.f1, views.f2)));
  }

  private static void views(String line, Collector<Tuple3<Long, String, Long>> out) {
    View view = View.parse(line);
    if (view != null) {
      out.collect(Tuple3.of(view.at(), view.page(), 1L));
    }
  }

  /** On two workers, slot sharing groups make each hop change worker. */
  private static void hops(DataStream<String> lines, int workers) {
    String other = workers > 1 ? "other" : "default";
    lines
        .map(line -> line, Types.STRING).setParallelism(1).slotSharingGroup(other)
        .map(line -> line, Types.STRING).setParallelism(1).slotSharingGroup("default")
        .addSink(new Counter<>(Tally::numbered)).setParallelism(1).slotSharingGroup(other);
  }

  /** Reads as Storm's spout does. Nothing checkpoints, so it takes no lock. */
  private static final class Lines implements SourceFunction<String> {
    private final int counters;

    Lines(int counters) {
      this.counters = counters;
    }

    @Override
    public void run(SourceContext<String> out) throws IOException, InterruptedException {
      OPENED.acquire(counters); // Deploying the job's other tasks must not be timed.
      Pass pass = Pass.current();
      try (BufferedReader file = Files.newBufferedReader(Path.of(pass.job.input()))) {
        pass.begin();
        for (String line = file.readLine(); line != null; line = file.readLine()) {
          out.collect(line);
        }
      }
    }

    @Override
    public void cancel() {}
  }

  private interface Count<T> extends Serializable {
    void accept(Tally tally, T value);
  }

  /** Counts in its own memory, as the other contenders do, which is faster than keyed state. */
  private static final class Counter<T> extends RichSinkFunction<T> {
    private final Count<T> count;
    private transient Tally tally;

    Counter(Count<T> count) {
      this.count = count;
    }

    @Override
    public void open(OpenContext task) {
      tally = new Tally();
      OPENED.release();
    }

    @Override
    public void invoke(T value, Context context) {
      count.accept(tally, value);
    }

    @Override
    public void finish() {
      Pass.current().end();
    }

    @Override
    public void close() {
      Pass.current().add(tally);
    }
  }
}
