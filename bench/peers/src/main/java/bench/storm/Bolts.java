package bench.storm;

import bench.Tally;
import bench.View;
import bench.Words;
import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** The steps of every workload. Each anchors what it emits, and acks its input. */
final class Bolts {
  private Bolts() {}

  private abstract static class Step extends BaseRichBolt {
    private final String[] fields;
    transient OutputCollector out;
    transient Tally tally;

    Step(String... fields) {
      this.fields = fields;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext task, OutputCollector out) {
      this.out = out;
      tally = new Tally();
      StormPeer.TALLIES.add(tally);
      StormPeer.OPENED.release();
    }

    @Override
    public void cleanup() {
      StormPeer.CLOSED.release();
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields(fields));
    }
  }

  static final class Split extends Step {
    Split() {
      super("word");
    }

    @Override
    public void execute(Tuple in) {
      Words.split(in.getString(0), word -> out.emit(in, new Values(word)));
      out.ack(in);
    }
  }

  static final class Count extends Step {
    @Override
    public void execute(Tuple in) {
      tally.word(in.getString(0));
      out.ack(in);
    }
  }

  static final class Views extends Step {
    Views() {
      super("at", "page");
    }

    @Override
    public void execute(Tuple in) {
      View view = View.parse(in.getString(0));
      if (view != null) {
        out.emit(in, new Values(view.at(), view.page()));
      }
      out.ack(in);
    }
  }

  /** Counts in a map, since Storm's windowed bolts keep every tuple until its window ends. */
  static final class Window extends Step {
    @Override
    public void execute(Tuple in) {
      tally.views(in.getLong(0), in.getString(1), 1);
      out.ack(in);
    }
  }

  static final class Relay extends Step {
    Relay() {
      super("line");
    }

    @Override
    public void execute(Tuple in) {
      out.emit(in, in.getValues());
      out.ack(in);
    }
  }

  static final class Total extends Step {
    @Override
    public void execute(Tuple in) {
      tally.numbered(in.getString(0));
      out.ack(in);
    }
  }
}
