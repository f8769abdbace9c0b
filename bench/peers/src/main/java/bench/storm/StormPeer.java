package bench.storm;

import bench.Pass;
import bench.Peer;
import bench.Tally;
import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.generated.KillOptions;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.shade.org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** Runs jobs on a LocalCluster. A topology stays up for as long as the jobs fit it. */
public final class StormPeer implements Peer {
  /** The harness suspends this process between its turns, which must not look like a death. */
  private static final int PATIENCE_SECONDS = 3600;

  static final Semaphore OPENED = new Semaphore(0);
  static final Semaphore CLOSED = new Semaphore(0);
  static final Queue<Tally> TALLIES = new ConcurrentLinkedQueue<>();

  private final LocalCluster cluster;
  private List<Object> running;
  private int submitted;
  private int tasks;

  /** Serves the harness. */
  public static void main(String[] args) {
    Peer.serve(StormPeer::new);
  }

  private StormPeer() throws Exception {
    Configurator.setAllLevels("", Level.WARN);
    Map<String, Object> conf = new HashMap<>();
    conf.put(Config.STORM_ZOOKEEPER_SERVERS, List.of("127.0.0.1"));
    conf.put(Config.STORM_ZOOKEEPER_PORT, startZooKeeper());
    conf.put(Config.STORM_ZOOKEEPER_SESSION_TIMEOUT, PATIENCE_SECONDS * 1000);
    conf.put(Config.STORM_LOCAL_HOSTNAME, "127.0.0.1");
    conf.put(Config.TOPOLOGY_ENABLE_MESSAGE_TIMEOUTS, true);
    // Despite its name, this selects Netty in place of queues between workers.
    conf.put(Config.STORM_LOCAL_MODE_ZMQ, Boolean.getBoolean("bench.tcp"));
    conf.put("nimbus.monitor.freq.secs", 1);
    conf.put("supervisor.monitor.frequency.secs", 1);
    conf.put("supervisor.worker.shutdown.sleep.secs", 1);
    for (String timeout : List.of(
        "nimbus.task.timeout.secs", "nimbus.task.launch.secs", "nimbus.supervisor.timeout.secs",
        "supervisor.worker.timeout.secs", "supervisor.worker.start.timeout.secs")) {
      conf.put(timeout, PATIENCE_SECONDS);
    }
    // A worker does not share its cores with the daemons' housekeeping in a real cluster.
    conf.put("supervisor.localizer.cleanup.interval.ms", PATIENCE_SECONDS * 1000);
    conf.put("supervisor.localizer.update.blob.interval.secs", PATIENCE_SECONDS);
    conf.put("storm.daemon.metrics.reporter.plugins", List.of());
    cluster = new LocalCluster.Builder()
        .withDaemonConf(conf).withSupervisors(1).withPortsPerSupervisor(6)
        .withSupervisorSlotPortMin(6700).build();
  }

  /** LocalCluster's own ZooKeeper would listen on every interface. */
  private static int startZooKeeper() throws Exception {
    System.setProperty("zookeeper.forceSync", "no");
    File dir = Files.createTempDirectory("zookeeper").toFile();
    ZooKeeperServer server = new ZooKeeperServer(dir, dir, 2000);
    server.setMaxSessionTimeout(PATIENCE_SECONDS * 1000);
    var loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    ServerCnxnFactory listener = ServerCnxnFactory.createFactory(loopback, 0);
    listener.startup(server);
    return listener.getLocalPort();
  }

  @Override
  public void run(Job job, Pass pass) throws Exception {
    List<Object> wanted = List.of(job.shape(), job.workers(), job.settings());
    if (!wanted.equals(running)) {
      replaceTopology(job);
      running = wanted;
    }
    LineSpout.play(pass);
    TALLIES.forEach(pass::add);
  }

  /** Submits before it kills, so that the new workers need not wait for the old ones' ports. */
  private void replaceTopology(Job job) throws Exception {
    Config conf = new Config();
    conf.putAll(job.settings());
    conf.setNumWorkers(job.workers());
    conf.setNumAckers(job.workers());
    conf.put(Config.TOPOLOGY_ENABLE_MESSAGE_TIMEOUTS, true);
    TALLIES.clear();
    int oldTasks = tasks;
    cluster.submitTopology("bench" + ++submitted, conf, topology(job));
    if (running != null) {
      while (cluster.getTopologySummaryByName("bench" + submitted).get_num_workers() == 0) {
        Thread.sleep(50);
      }
      KillOptions now = new KillOptions();
      now.set_wait_secs(0);
      cluster.killTopologyWithOpts("bench" + (submitted - 1), now);
      CLOSED.acquire(oldTasks);
    }
    OPENED.acquire(tasks);
  }

  private StormTopology topology(Job job) {
    TopologyBuilder graph = new TopologyBuilder();
    graph.setSpout("lines", new LineSpout());
    int width = job.setting("parallelism");
    tasks = 1 + 2 * width;
    switch (job.shape()) {
      case "words" -> {
        graph.setBolt("split", new Bolts.Split(), width).shuffleGrouping("lines");
        graph.setBolt("count", new Bolts.Count(), width)
            .fieldsGrouping("split", new Fields("word"));
      }
      case "events" -> {
        graph.setBolt("views", new Bolts.Views(), width).shuffleGrouping("lines");
        graph.setBolt("window", new Bolts.Window(), width)
            .fieldsGrouping("views", new Fields("page"));
      }
      case "hops" -> {
        // Executors are dealt to workers in the order of their names, so each hop changes worker.
        graph.setBolt("hop1", new Bolts.Relay()).shuffleGrouping("lines");
        graph.setBolt("hop2", new Bolts.Relay()).shuffleGrouping("hop1");
        graph.setBolt("hop3", new Bolts.Total()).shuffleGrouping("hop2");
        tasks = 4;
      }
      default -> throw new IllegalArgumentException("no topology has the shape " + job.shape());
    }
    return graph.createTopology();
  }
}
