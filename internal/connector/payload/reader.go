package payload

import (
	"strings"

	"github.com/shamal-stream/shamal/internal/connector/setting"
)

// ReaderName is what a broker keeps a spout's position under, by default. It has
// the tenant, since readers with one name each get only a share of the records.
func ReaderName(config *setting.Config, separator string) string {
	parts := []string{"shamal"}
	if tenant := config.Topology.Tenant; tenant != "" {
		parts = append(parts, tenant)
	}
	return strings.Join(append(parts, config.Topology.Name, config.Component.Name), separator)
}
