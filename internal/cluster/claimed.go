package cluster

import "github.com/shamal-stream/shamal/internal/api"

// Claimed is what topologies hold of their tenant's quota. It leaves out storage, which takes a listing of the blob store.
func Claimed(topologies []*Topology) api.Holdings {
	var held claim
	for _, t := range topologies {
		held.add(t)
	}
	return api.Holdings{Memory: held.memory, Workers: held.workers, Topologies: held.topologies}
}
