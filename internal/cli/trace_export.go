package cli

import (
	"github.com/spf13/pflag"

	"github.com/shamal-stream/shamal/internal/otlp"
)

const exportFlag = "otlp-endpoint"

func addExportFlag(flags *pflag.FlagSet) {
	flags.String(exportFlag, "", "send traces to the OpenTelemetry collector at `URL`, over OTLP/HTTP")
}

// exportEndpoint is "" unless this command has the flag and it is given.
func (r *settingsReader) exportEndpoint() string {
	text := r.values.GetString(exportFlag)
	if text == "" || r.flags.Lookup(exportFlag) == nil {
		return ""
	}
	endpoint, err := otlp.ParseEndpoint(text)
	if err != nil { // The value is not repeated, since it may hold a password.
		r.fault("--%s: %v", exportFlag, err)
	}
	return endpoint
}

// startExporter returns nil if there is no endpoint.
func (a *app) startExporter(endpoint string) (*otlp.Exporter, error) {
	if endpoint == "" {
		return nil, nil
	}
	return otlp.Start(endpoint, version(), a.log)
}
