//go:build toolchains && linux

package cluster_test

import "syscall"

// silentMachineLeavesAGap is a scenario of TestSeparateProcesses.
func silentMachineLeavesAGap(f *fleet) {
	f.nimbus("nimbus")
	f.supervisor("a", "--max-workers", "1")
	f.supervisor("b", "--max-workers", "1")
	n := f.deployNumbered("spread", "--set", "workers=2", "--set", "bolts.out.parallelism=2")
	n.awaitOn("a", "b")
	f.run("deactivate", n.name)
	whole := f.awaitScrape("executed_total", float64(len(n.tally())))
	whole.has(map[string]float64{"topology_silent_workers": 0, "machine_workers": 2})

	f.daemons["b"].signal(syscall.SIGSTOP)
	asked := f.begin("metrics", n.name)
	part := f.scrape("").follows(whole)
	shown := asked()
	f.daemons["b"].signal(syscall.SIGCONT)
	part.has(map[string]float64{"topology_silent_workers": 1})
	part.hasSeries(map[string]int{"executed_total": 1, "worker_cpu_seconds_total machine=a": 1, "worker_cpu_seconds_total machine=b": 0})
	f.says(shown.stderr, "cannot be reached: b")
	f.awaitScrape("topology_silent_workers", 0).follows(whole).hasSeries(map[string]int{"executed_total": 2})
}
