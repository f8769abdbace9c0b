package rewrite

// boundCompilation refuses a function on which wazero's compiler would spend far more
// than its size suggests. The weights are from measuring wazero 1.12.
func (a *analysis) boundCompilation(r *reader) {
	edges := uint64(a.edges)
	r.bound("blocks and branches in one function", edges, MaxBranches)
	a.branchPairs += edges * edges
	r.bound("pairs of branches that share a function", a.branchPairs, MaxBranchPairs)

	complexity := a.complexity()
	r.bound("values for the compiler to track in one function", complexity, MaxComplexity)
	a.totalComplexity += complexity
	r.bound("values for the compiler to track in all functions", a.totalComplexity, MaxTotalComplexity)
}

// complexity estimates the compiler's memory for one function, in units of some 250 bytes.
func (a *analysis) complexity() uint64 {
	return uint64(a.crossing)*uint64(a.edges) + // a local is looked up in every block between its uses
		uint64(a.held)/4 + // and an operand is live in each
		uint64(a.mutableGlobals)*uint64(a.reloads) + // every call reloads every mutable global
		uint64(a.globals+len(a.types))/8 + // each is set up again for every function
		uint64(a.carried) +
		uint64(a.weight)
}

// compileWeight is an instruction's own share of complexity. One that can trap is
// compiled to many.
func compileWeight(op uint16) int {
	switch _, bulk := lengthShift(op); {
	case bulk:
		return 128
	case op == opCallIndirect, op == opTableGrow, op == opMemoryGrow:
		return 64
	case isSlow(op):
		return 32
	case opTableGet <= op && op <= opLastStore:
		return 16
	case op == opCall, op>>8 == prefixVector:
		return 8
	case op == opLocalGet, op == opLocalSet, op == opLocalTee:
		return 0
	}
	return 2
}
