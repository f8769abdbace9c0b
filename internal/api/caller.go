package api

// Whoami describes a request's token, from GET /whoami.
type Whoami struct {
	Tenant string `json:"tenant" doc:"The one that the request acts for"`
	Role   Role   `json:"role" enum:"viewer,deployer,admin,operator"`
	Local  bool   `json:"local,omitempty" doc:"This is shamal run --ui, which has one topology and takes no orders"`
}

// Holdings is what counts against a tenant's Quota now, from GET /tenant/holdings.
type Holdings struct {
	Memory     int64 `json:"memory" doc:"Bytes: workers times worker_memory, over all topologies"`
	Workers    int   `json:"workers"`
	Topologies int   `json:"topologies"`
	Stored     int64 `json:"stored" doc:"Bytes"`
}
