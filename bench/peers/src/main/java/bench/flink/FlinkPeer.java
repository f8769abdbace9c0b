package bench.flink;

import bench.Pass;
import bench.Peer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs each job on a MiniCluster, whose task managers talk through Netty when there are two. */
public final class FlinkPeer implements Peer {
  private MiniCluster cluster;
  private int workers;

  /** Serves the harness. */
  public static void main(String[] args) {
    Peer.serve(FlinkPeer::new);
  }

  @Override
  public void run(Job job, Pass pass) throws Exception {
    if (job.workers() != workers) {
      restart(job.workers());
    }
    Configuration conf = new Configuration();
    job.settings().forEach((key, value) -> conf.setString(key, value.toString()));
    var env = new StreamExecutionEnvironment(conf);
    Graphs.build(env, job);
    cluster.executeJobBlocking(env.getStreamGraph().getJobGraph());
  }

  private void restart(int taskManagers) throws Exception {
    if (cluster != null) {
      cluster.close();
    }
    Configuration conf = new Configuration();
    for (String key : new String[] {
        "jobmanager.bind-host", "jobmanager.rpc.address", "taskmanager.bind-host",
        "taskmanager.host", "rest.bind-address", "rest.address"}) {
      conf.setString(key, "127.0.0.1");
    }
    conf.setString("rest.bind-port", "0");
    // The harness suspends this process between its turns, which must not look like a death.
    conf.setString("heartbeat.timeout", "1h");
    // With one slot each, a job of two slots has to use both task managers.
    cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
        .setConfiguration(conf).setCommonBindAddress("127.0.0.1")
        .setNumTaskManagers(taskManagers).setNumSlotsPerTaskManager(taskManagers == 1 ? 2 : 1)
        .build());
    cluster.start();
    workers = taskManagers;
  }
}
