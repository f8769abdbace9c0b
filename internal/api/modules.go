package api

import "time"

// Modules lists a tenant's modules by name.
type Modules struct {
	Modules []Module `json:"modules"`
}

// Module is a name and all that was uploaded under it.
type Module struct {
	Name     string          `json:"name"`
	Versions []ModuleVersion `json:"versions" doc:"Newest first. The name alone means the first"`
}

// ModuleVersion is one upload.
type ModuleVersion struct {
	Digest   string    `json:"digest" example:"sha256:9f86d0..."`
	Size     int64     `json:"size"`
	ABI      int       `json:"abi" doc:"0 for a WASI command that speaks the stdio protocol"`
	Uploaded time.Time `json:"uploaded"`
	UsedBy   []string  `json:"used_by" doc:"The topologies that run it, or are about to"`
}

// Upload is a module that was accepted.
type Upload struct {
	Name string `json:"name"`
	ModuleVersion
}
