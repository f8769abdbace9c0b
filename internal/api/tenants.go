package api

import "time"

// TenantHeader names the tenant that the operator's token acts for.
const TenantHeader = "Shamal-Tenant"

// Quota bounds a tenant. Zero is no limit.
type Quota struct {
	CPU        float64 `json:"cpu" doc:"Cores, over all machines"`
	Memory     int64   `json:"memory" doc:"Bytes: workers times worker_memory, over all topologies"`
	Workers    int     `json:"workers"`
	Topologies int     `json:"topologies"`
	Stored     int64   `json:"stored" doc:"Bytes of modules and dead letters"`
	LogRate    int64   `json:"log_rate" doc:"Bytes a second, over all machines"`
	APIRate    float64 `json:"api_rate" doc:"Requests a second, to each nimbus"`
}

// Tenant is a namespace, with what it may reach and use.
type Tenant struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Paths   []string  `json:"paths" doc:"Directories that it may read and write"`
	Hosts   []string  `json:"hosts" doc:"HOST:PORT patterns that it may reach"`
	Quota   Quota     `json:"quota"`
}

// Tenants lists the tenants by name.
type Tenants struct {
	Tenants []Tenant `json:"tenants"`
}

// TenantChange changes what it mentions, and leaves the rest.
type TenantChange struct {
	AllowPaths  []string `json:"allow_paths,omitempty" maxItems:"256"`
	AllowHosts  []string `json:"allow_hosts,omitempty" maxItems:"256"`
	RevokePaths []string `json:"revoke_paths,omitempty" maxItems:"256"`
	RevokeHosts []string `json:"revoke_hosts,omitempty" maxItems:"256"`

	CPU        *float64 `json:"cpu,omitempty" minimum:"0" maximum:"1000000" doc:"0 lifts a quota"`
	Memory     *int64   `json:"memory,omitempty" minimum:"0"`
	Workers    *int     `json:"workers,omitempty" minimum:"0"`
	Topologies *int     `json:"topologies,omitempty" minimum:"0"`
	Stored     *int64   `json:"stored,omitempty" minimum:"0"`
	LogRate    *int64   `json:"log_rate,omitempty" minimum:"0"`
	APIRate    *float64 `json:"api_rate,omitempty" minimum:"0" maximum:"1000000"`
}

// NewTenant is a tenant that was just made, and its first token.
type NewTenant struct {
	Tenant
	Token string `json:"token" doc:"Its role is admin. It is not shown again"`
}

// Role is what a token may do in its tenant. Each may do all that the one before it may.
type Role string

// The roles.
const (
	// Viewer reads topologies, logs, modules and dead letters.
	Viewer Role = "viewer"
	// Deployer changes those, and sets secrets.
	Deployer Role = "deployer"
	// Admin also makes and revokes tokens, and reads usage and the audit log.
	Admin Role = "admin"
)

// TokenRequest asks for a token.
type TokenRequest struct {
	Role    Role      `json:"role" enum:"viewer,deployer,admin"`
	Name    string    `json:"name,omitempty" maxLength:"200" doc:"A note of what it is for"`
	Expires time.Time `json:"expires,omitzero" doc:"Default: never"`
}

// Token describes a token, without giving it away.
type Token struct {
	ID string `json:"id"`
	TokenRequest
	Created time.Time `json:"created"`
}

// Tokens lists a tenant's tokens, oldest first.
type Tokens struct {
	Tokens []Token `json:"tokens"`
}

// NewToken is a token that was just made.
type NewToken struct {
	Token
	Value string `json:"token" doc:"It is not shown again"`
}

// SecretValue sets a secret. No route gives it back.
type SecretValue struct {
	Value string `json:"value"`
}

// Secret describes a secret, without giving it away.
type Secret struct {
	Name    string    `json:"name"`
	Updated time.Time `json:"updated"`
	UsedBy  []string  `json:"used_by"`
}

// Secrets lists a tenant's secrets by name.
type Secrets struct {
	Secrets []Secret `json:"secrets"`
}

// Consumption is what can be billed.
type Consumption struct {
	CPUSeconds        float64 `json:"cpu_seconds" doc:"Of its workers, and of checking and compiling its modules"`
	MemoryByteSeconds float64 `json:"memory_byte_seconds" doc:"Its workers' resident memory, over time"`
	Messages          int64   `json:"messages" doc:"Emitted by spouts"`
	Tuples            int64   `json:"tuples" doc:"Executed by bolts, replays included"`
	Bytes             int64   `json:"bytes" doc:"Of the tuples sent to bolts"`
	Replays           int64   `json:"replays"`
}

// Add adds other to c.
func (c *Consumption) Add(other Consumption) {
	c.CPUSeconds += other.CPUSeconds
	c.MemoryByteSeconds += other.MemoryByteSeconds
	c.Messages += other.Messages
	c.Tuples += other.Tuples
	c.Bytes += other.Bytes
	c.Replays += other.Replays
}

// Subtract undoes Add.
func (c *Consumption) Subtract(other Consumption) {
	c.Add(Consumption{-other.CPUSeconds, -other.MemoryByteSeconds, -other.Messages, -other.Tuples, -other.Bytes, -other.Replays})
}

// Usage is a tenant's consumption over whole minutes.
type Usage struct {
	Tenant string    `json:"tenant"`
	From   time.Time `json:"from" doc:"As asked, rounded down to a minute"`
	To     time.Time `json:"to" doc:"As asked, rounded up to a minute"`
	Consumption
}

// Usages has one entry for each tenant that was asked about.
type Usages struct {
	Usage []Usage `json:"usage"`
}

// AuditEntry is one change that was made through the API.
type AuditEntry struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Tenant string    `json:"tenant"`
	Token  string    `json:"token" doc:"The id of the token that made it, or operator"`
	Action string    `json:"action" doc:"The operationId of the route"`
	Object string    `json:"object"`
	Detail string    `json:"detail,omitempty"`
}

// Audit is a page of a tenant's audit log, oldest first.
type Audit struct {
	Entries []AuditEntry `json:"entries"`
	Next    string       `json:"next,omitempty" doc:"Pass it as after for the next page. Absent on the last"`
}
